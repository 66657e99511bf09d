import { InvokeAgentRuntimeCommand } from "@aws-sdk/client-bedrock-agentcore";
import { AssumeRoleWithWebIdentityCommand, GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { awsClient, call, emulate, findingsOf, probe } from "../support/emulator.js";
import { SESSION } from "./signing.js";

export const GOOGLE = "accounts.google.com";
export const ROLE_ARN = "arn:aws:iam::123456789012:role/federated";
export const SESSION_ARN = "arn:aws:sts::123456789012:assumed-role/federated/run-1";
/** A Google service account's token, minted for the audience `mesh`. */
export const SERVICE_ACCOUNT = { aud: "mesh", azp: "1042", sub: "1042" };
export const MAY_INVOKE = {
  Statement: { Effect: "Allow", Action: "bedrock-agentcore:InvokeAgentRuntime", Resource: "*" },
};

export const providerArn = (name) => `arn:aws:iam::123456789012:oidc-provider/${name}`;

export const trusting = (Federated, StringEquals, Effect = "Allow") => ({
  Effect,
  Principal: { Federated },
  Action: "sts:AssumeRoleWithWebIdentity",
  Condition: { StringEquals },
});

export const TRUSTS_GOOGLE = trusting(GOOGLE, { [`${GOOGLE}:oaud`]: "mesh", [`${GOOGLE}:sub`]: "1042" });

export function federate(Statement = TRUSTS_GOOGLE, config = {}) {
  const federated = { policy: MAY_INVOKE, trustPolicy: { Statement } };
  return emulate({ runtimes: { agent: probe() }, roles: { federated }, ...config });
}

export const googleToken = (emu, claims, expiresIn) =>
  emu.providerToken(GOOGLE, { claims: { ...SERVICE_ACCOUNT, ...claims }, expiresIn });

export const sts = (emu, settings) => awsClient(emu, { Client: STSClient, ...settings });

export async function exchange(emu, token, input) {
  const parameters = { RoleArn: ROLE_ARN, RoleSessionName: "run-1", WebIdentityToken: await token, ...input };
  return sts(emu).send(new AssumeRoleWithWebIdentityCommand(parameters));
}

export const keysOf = ({ Credentials: { AccessKeyId, SecretAccessKey, SessionToken } }) => ({
  accessKeyId: AccessKeyId,
  secretAccessKey: SecretAccessKey,
  sessionToken: SessionToken,
});

export async function invoke(emu, credentials, input) {
  const request = { agentRuntimeArn: emu.runtime("agent").arn, runtimeSessionId: SESSION, payload: "{}", ...input };
  return (await awsClient(emu, { credentials }).send(new InvokeAgentRuntimeCommand(request))).statusCode;
}

/** How a call was refused: its status, code and message, and the latest finding's text. */
export async function refusalOf(emu, attempt, findingId = "auth-refused") {
  const error = await attempt.then(
    () => Promise.reject(new Error("The call was not refused.")),
    (thrown) => thrown,
  );
  const { message, fix } = findingsOf(emu, findingId).at(-1) ?? {};
  const code = error.Code ?? error.Error?.Code ?? error.name;
  return { status: error.$metadata?.httpStatusCode, code, message: error.message, finding: `${message} ${fix}` };
}

export const whoAmI = (emu, settings) => sts(emu, settings).send(new GetCallerIdentityCommand({}));

/** The keys that the probe agent finds in its environment. */
export async function keysInAgent(emu, options) {
  const { env } = (await call(emu, { env: true }, options)).json;
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  return { accessKeyId, secretAccessKey, sessionToken };
}

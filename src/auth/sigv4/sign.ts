import aws4 from "aws4";
import { SIGNING_NAME } from "../../platform/contract.js";
import type { Credentials } from "../types.js";
import { formatAmzDate } from "./dates.js";

interface OutboundRequest {
  method: string;
  url: string | URL;
  headers: Record<string, string>;
  body?: string | Uint8Array | undefined;
}

interface Signer {
  credentials: Credentials;
  region: string;
  service?: string | undefined;
}

/**
 * Gives the headers to send: the caller's own, in lower case, and the signature's. Only `host` and AWS's headers are
 * signed, since `fetch` and browsers rewrite others at will.
 */
export function signHeaders(
  { method, url, headers, body }: OutboundRequest,
  { credentials, region, service = SIGNING_NAME }: Signer,
): Record<string, string> {
  const { host, pathname, searchParams } = new URL(url);
  const { host: _, ...sent } = Object.fromEntries(Object.entries(headers).map(([name, v]) => [name.toLowerCase(), v]));
  sent["x-amz-date"] = formatAmzDate(Date.now());
  if (credentials.sessionToken) sent["x-amz-security-token"] = credentials.sessionToken;
  // aws4 takes a no-break space for white space, and would sign a value that is never sent.
  const signed = Object.entries(sent).filter(([name, value]) => name.startsWith("x-amz") && !value.includes("\xa0"));

  const signer = new aws4.RequestSigner(
    {
      method: method.toUpperCase(),
      headers: { ...Object.fromEntries(signed), host },
      body: body instanceof Uint8Array ? Buffer.from(body.buffer, body.byteOffset, body.byteLength) : body,
      region,
      service,
    },
    credentials,
  );
  // Given a path, aws4 would encode it again where it holds a character such as `[`, and sign what is never sent.
  const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
  signer.parsedPath = { path: pathname, query };
  signer.datetime = sent["x-amz-date"];
  return { ...sent, authorization: signer.authHeader() };
}

import { type Explanation, PlatformError } from "../../platform/errors.js";

/** Each way that a signature can fail, with the status and code that STS, a Query API, has for it. */
export const SIGNATURE_FAILURES = {
  MissingAuthenticationTokenException: [403, "MissingAuthenticationToken"],
  IncompleteSignatureException: [400, "IncompleteSignature"],
  InvalidSignatureException: [403, "SignatureDoesNotMatch"],
  UnrecognizedClientException: [403, "InvalidClientTokenId"],
  ExpiredTokenException: [403, "ExpiredToken"],
} as const;

/** A runtime answers every one with 403. */
export class SignatureError extends PlatformError {
  constructor(
    readonly failure: keyof typeof SIGNATURE_FAILURES,
    message: string,
    override readonly explanation: Explanation,
  ) {
    super("AccessDenied", message, { errorType: failure, explanation });
  }
}

export const USE_A_SIGNER = "Let an AWS SDK, `agentcore-emu invoke` or `curl --aws-sigv4` sign the call.";

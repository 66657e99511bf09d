import { hash, timingSafeEqual } from "node:crypto";
import aws4 from "aws4";
import { type Canonical, format } from "./canonical.js";
import { ALGORITHM, type Claim } from "./claim.js";

/**
 * aws4 derives the signing key, caches it and signs. It is given the finished canonical request, since it would take
 * the body's hash from a header that the caller wrote.
 */
class Recomputation extends aws4.RequestSigner {
  declare signature: () => string;

  constructor(
    private readonly canonicalRequest: string | Buffer,
    { scope, amzDate }: Claim,
    secretAccessKey: string,
  ) {
    super({ service: scope.service, region: scope.region, host: "unused" }, { secretAccessKey });
    this.datetime = amzDate;
  }

  override stringToSign(): string {
    return `${ALGORITHM}\n${this.datetime}\n${this.credentialString()}\n${hash("sha256", this.canonicalRequest)}`;
  }
}

export function sameSecret(a: string, b: string): boolean {
  const [first, second] = [Buffer.from(a), Buffer.from(b)];
  return first.length === second.length && timingSafeEqual(first, second);
}

export function isSigned(canonical: Canonical, claim: Claim, secretAccessKey: string): boolean {
  const matches = (request: string | Buffer) =>
    sameSecret(new Recomputation(request, claim, secretAccessKey).signature(), claim.signature);
  // Signers hash a header's text as UTF-8. Node's clients then send it as latin1; the others send what they hashed.
  const text = format(canonical);
  return matches(text) || (/[\x80-\xff]/.test(text) && matches(Buffer.from(text, "latin1")));
}

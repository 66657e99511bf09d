import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import tls from "node:tls";

/** Read by OpenSSL (so Python's `ssl`, httpx and websockets), requests, curl, botocore and Node, in that order. */
export const CA_VARIABLES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "AWS_CA_BUNDLE",
  "NODE_EXTRA_CA_CERTS",
];

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt", // Debian, Alpine, Arch
  "/etc/pki/tls/certs/ca-bundle.crt", // Fedora, Amazon Linux
  "/etc/ssl/ca-bundle.pem", // SUSE
  "/etc/ssl/cert.pem", // macOS
];

/** Most of the variables replace a client's roots, so the bundle must hold all that the user trusted before. */
export async function caBundle(ours: string, env: NodeJS.ProcessEnv): Promise<string> {
  const paths = new Set([...CA_VARIABLES.flatMap((name) => env[name] || []), ...SYSTEM_BUNDLES]);
  const files = await Promise.all([...paths].map(readCertificates));
  // From Node 22.15 on, this reads the macOS keychain and the Windows store.
  const { getCACertificates } = tls as { getCACertificates?: (type: "system") => string[] };
  const text = [...files, ...(getCACertificates?.("system") ?? []), ...tls.rootCertificates, ours].join("\n");
  const certificates = text.match(/-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----[^-]+-----END \1-----/g);
  return `${[...new Set(certificates)].join("\n")}\n`;
}

/** requests also takes a folder. A path that cannot be read gave the user no roots, so it gives none here. */
async function readCertificates(path: string): Promise<string> {
  const read = (file: string) => readFile(file, "latin1").catch(() => "");
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return read(path);
  const names = await readdir(path).catch(() => []);
  return (await Promise.all(names.map((name) => read(join(path, name))))).join("\n");
}

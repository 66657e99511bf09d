import { createHash, hash as digest, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Preview } from "../journal/preview.js";
import { type JsonObject, parseObject } from "../json.js";
import { LIMITS } from "../platform/limits.js";
import { ownError } from "../platform/messages.js";

const MAX_IN_MEMORY = 1024 * 1024;

/** A request body that has arrived whole, as its signature check needs. A large one waits on disk. */
export class Body {
  static readonly EMPTY = new Body(0, digest("sha256", ""), Buffer.alloc(0));

  constructor(
    readonly bytes: number,
    readonly hash: string,
    /** The bytes, or the file that holds them. */
    private readonly content: Buffer | string,
  ) {}

  /** Undefined for one that is on disk. */
  get buffer(): Buffer | undefined {
    return typeof this.content === "string" ? undefined : this.content;
  }

  json(): JsonObject | undefined {
    return parseObject(this.buffer?.toString() ?? "");
  }

  open(): Buffer | Readable {
    return typeof this.content === "string" ? createReadStream(this.content) : this.content;
  }

  dispose(): void {
    if (typeof this.content === "string") rm(this.content, { force: true }).catch(() => {});
  }
}

export class CallerLeft extends Error {}

function tooLarge() {
  return ownError("Validation", {
    message: `the payload is over the platform's limit of ${LIMITS.payloadBytes} bytes.`,
    fix: "Put the data in S3 or session storage, and send a reference to it.",
    finding: "limit-exceeded",
  });
}

export function readBody(req: IncomingMessage, preview: Preview, scratchDir: () => Promise<string>): Promise<Body> {
  return new Promise((resolve, reject) => {
    if (req.destroyed) throw new CallerLeft();
    if (Number(req.headers["content-length"]) > LIMITS.payloadBytes) throw tooLarge();
    const chunks: Buffer[] = [];
    const onData = (chunk: Buffer) => {
      chunks.push(chunk);
      preview.add(chunk);
      if (preview.bytes <= MAX_IN_MEMORY) return;
      req.pause().off("data", onData).off("end", onEnd);
      resolve(spool(req, chunks, preview, scratchDir));
    };
    const onEnd = () => {
      const whole = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
      resolve(new Body(whole.length, digest("sha256", whole), whole));
    };
    req.on("data", onData).on("end", onEnd);
    req.on("error", () => reject(new CallerLeft()));
  });
}

async function spool(req: IncomingMessage, start: Buffer[], preview: Preview, scratchDir: () => Promise<string>) {
  const file = join(await scratchDir(), randomUUID());
  const hash = createHash("sha256");
  async function* hashed() {
    const first = Buffer.concat(start.splice(0));
    hash.update(first);
    yield first;
    // The request must outlive a refusal, or the caller would never see it.
    for await (const chunk of req.iterator({ destroyOnReturn: false })) {
      preview.add(chunk);
      if (preview.bytes > LIMITS.payloadBytes) throw tooLarge();
      hash.update(chunk);
      yield chunk;
    }
  }
  try {
    await pipeline(hashed, createWriteStream(file, { mode: 0o600 }));
  } catch (error) {
    await rm(file, { force: true });
    throw req.errored ? new CallerLeft() : error;
  }
  return new Body(preview.bytes, hash.digest("hex"), file);
}

const PREVIEW_BYTES = 16 * 1024;

/** The size of a body, and its first bytes. */
export class Preview {
  bytes = 0;
  /** As latin1 text: a slice of a chunk would keep the socket's whole buffer alive. */
  #start = "";

  static of(body: string | Buffer): Preview {
    const preview = new Preview();
    preview.add(Buffer.from(body));
    return preview;
  }

  add(chunk: Buffer): void {
    if (this.bytes < PREVIEW_BYTES) this.#start += chunk.toString("latin1", 0, PREVIEW_BYTES - this.bytes);
    this.bytes += chunk.length;
  }

  get keptBytes(): number {
    return this.#start.length;
  }

  get text(): string {
    return Buffer.from(this.#start, "latin1").toString();
  }
}

import type { Writable } from "node:stream";

const MAX_BACKLOG = 4 * 1024 * 1024;
const LAST_WRITE_MS = 1000;

/** Writes lines in one batch a tick. A reader that falls far behind loses lines, and is told how many. */
export class LineWriter {
  #batch = "";
  #skipped = 0;

  constructor(
    private readonly stream: Writable,
    private readonly describeGap: (skipped: number) => string,
  ) {
    stream.on("drain", () => this.#reportGap());
  }

  write(line: string): void {
    if (!this.stream.writable) return;
    if (this.#skipped > 0 || this.stream.writableLength > MAX_BACKLOG) {
      this.#skipped++;
      return;
    }
    if (this.#batch === "") setImmediate(() => this.#flush());
    this.#batch += `${line}\n`;
  }

  /** Resolves once the reader has everything, or has plainly stopped reading. */
  finish(): Promise<void> {
    return new Promise((resolve) => {
      setTimeout(resolve, LAST_WRITE_MS).unref();
      this.#flush(() => resolve());
    });
  }

  #flush(written?: () => void): void {
    this.stream.write(this.#batch, written);
    this.#batch = "";
  }

  #reportGap(): void {
    const skipped = this.#skipped;
    this.#skipped = 0;
    if (skipped > 0) this.write(this.describeGap(skipped));
  }
}

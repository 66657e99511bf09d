import type { Duplex } from "node:stream";
import { CLOSE_OPCODE, closeFrame, type FrameHeader, FrameScanner } from "./frames.js";

/** One direction of a WebSocket: frames from one socket to the other, with back-pressure. */
export class Lane {
  /** A close frame has gone through, so the closing handshake is the peers' own affair. */
  #closed = false;
  #closing: Buffer | undefined;
  #scanning = false;
  readonly #scanner: FrameScanner;

  constructor(
    from: Duplex,
    private readonly to: Duplex,
    private readonly towardsServer: boolean,
    admit: (header: FrameHeader) => boolean,
  ) {
    this.#scanner = new FrameScanner((header) => {
      if (this.#closing || !admit(header)) return false;
      this.#closed ||= header.opcode === CLOSE_OPCODE;
      return true;
    });
    from.on("data", (chunk: Buffer) => {
      this.#scanning = true;
      const passed = this.#scanner.push(chunk);
      this.#scanning = false;
      if (to.writable && passed.length > 0 && !to.write(passed)) from.pause();
      this.#sendClose();
    });
    to.on("drain", () => from.resume());
  }

  /** Closes in the platform's name, after the frames that were already let through. */
  close(code: number, reason: string): void {
    this.#closing ??= closeFrame(code, reason, this.towardsServer);
    if (!this.#scanning) this.#sendClose();
  }

  #sendClose(): void {
    if (!this.#closing || !this.#scanner.isBetweenFrames || !this.to.writable) return;
    if (!this.#closed) this.to.write(this.#closing);
    this.to.end();
  }
}

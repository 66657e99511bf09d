import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BedrockAgentCoreApp } from "bedrock-agentcore/runtime";

// A local process cannot be given a mount, so the emulator says where the folder really is.
const file = join(process.env.AGENTCORE_EMU_SESSION_STORAGE ?? "/mnt/notes", "note.txt");
let inMemory = null;

function takeNote({ note }) {
  if (note) {
    inMemory = note;
    writeFileSync(file, note);
  }
  return { inMemory, inStorage: existsSync(file) ? readFileSync(file, "utf8") : null };
}

new BedrockAgentCoreApp({ invocationHandler: { process: takeNote } }).run();

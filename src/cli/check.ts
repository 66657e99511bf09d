import { EmulatorError } from "../errors.js";

export async function check(_runtime: string | undefined, _options: object): Promise<number> {
  throw new EmulatorError("usage", "check is not available yet.");
}

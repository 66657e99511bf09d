import type { AuthServices } from "../auth/authenticate.js";
import type { Clock } from "../clock.js";
import type { Config } from "../config/types.js";
import type { Journal } from "../journal/journal.js";
import type { Runtimes } from "../sessions/runtimes.js";
import type { Sessions } from "../sessions/sessions.js";
import type { Cohort } from "./cohort.js";
import type { Faults } from "./faults.js";

/** The parts of one emulator that the data plane works with. */
export interface Context {
  config(): Config;
  auth: AuthServices;
  runtimes: Runtimes;
  sessions: Sessions;
  faults: Faults;
  cohort: Cohort;
  journal: Journal;
  clock: Clock;
  /** A private folder for large bodies. */
  scratchDir(): Promise<string>;
}

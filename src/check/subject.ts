// The runtime under check, in one session of a private emulator.
import { randomUUID } from "node:crypto";
import type { RuntimeConfig } from "../config/types.js";
import type { Service } from "../emulator.js";
import { messageOf } from "../errors.js";
import { sessionHeaderOf } from "../platform/starter-calls.js";
import type { Diagnosis } from "../quirks/finding-catalogue.js";
import type { Finding } from "../records.js";
import type { Cause } from "./results.js";

const ANSWER_DEADLINE_MS = 10_000;

export interface Question {
  /** After the invocation URL. A question with no body is a GET. */
  path?: string;
  headers?: Record<string, string>;
  body?: string;
  /** The agent's real work may take as long as the platform allows. */
  patient?: boolean;
}

export interface Answer {
  status: number;
  body: string;
  findings: Finding[];
  /** Why the platform would not pass the agent's answer on, if it would not. */
  failure: Cause | undefined;
}

export class Subject {
  readonly sessionId = randomUUID();

  constructor(
    private readonly service: Service,
    readonly runtime: RuntimeConfig,
  ) {}

  /** Returns the function that unsubscribes. */
  onFinding(listener: (finding: Finding) => void): () => void {
    return this.service.subscribe((event) => {
      if (event.event === "finding" && event.runtime === this.runtime.name) listener(event);
    });
  }

  /** Goes through the data plane, so that the agent gets the platform's `Host` and session id, and no more. */
  async ask({ path = "", headers, body, patient }: Question): Promise<Answer> {
    const { service, runtime } = this;
    const findings: Finding[] = [];
    const unsubscribe = this.onFinding((finding) => findings.push(finding));
    try {
      const response = await service.fetch(service.runtime(runtime.name).url + path, {
        method: body === undefined ? "GET" : "POST",
        headers: { ...headers, [sessionHeaderOf(path ? "HTTP" : runtime.protocol)]: this.sessionId },
        body,
        signal: patient ? undefined : AbortSignal.timeout(ANSWER_DEADLINE_MS),
      });
      const text = await response.text();
      const id = response.headers.get("x-amzn-requestid");
      const explanation = service.requests().find((request) => request.id === id)?.explanation ?? undefined;
      const failure: Diagnosis | undefined = findings.findLast(({ severity }) => severity === "error");
      return { status: response.status, body: text, findings, failure: failure ?? explanation };
    } catch (error) {
      const message = `The agent gave no whole answer: ${messageOf(error)}.`;
      return { status: 0, body: "", findings, failure: { message, fix: "Look for blocking work in its handler." } };
    } finally {
      unsubscribe();
    }
  }
}

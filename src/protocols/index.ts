import type { ProtocolName } from "../platform/contract.js";
import { a2a } from "./a2a.js";
import { agui } from "./agui.js";
import { http } from "./http.js";
import { mcp } from "./mcp.js";
import type { Protocol } from "./protocol.js";

export const protocols: Record<ProtocolName, Protocol> = { HTTP: http, MCP: mcp, A2A: a2a, AGUI: agui };

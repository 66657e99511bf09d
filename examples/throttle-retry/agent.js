import { BedrockAgentCoreApp } from "bedrock-agentcore/runtime";

let placed = 0;

new BedrockAgentCoreApp({ invocationHandler: { process: () => ({ order: ++placed }) } }).run();

import { BedrockAgentCoreApp } from "bedrock-agentcore/runtime";

// Each session has its own process, so this is one conversation's history.
const history = [];

const app = new BedrockAgentCoreApp({
  invocationHandler: {
    process({ prompt }) {
      history.push(prompt);
      return { history };
    },
  },
});

app.run();

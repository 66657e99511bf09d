document.body.append("agentcore-emu");

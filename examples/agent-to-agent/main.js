// One image holds both agents, and each runtime says which it is.
if (process.env.AGENT === "orchestrator") await import("./orchestrator.js");
else await import("./specialist.js");

import { connectorContract } from "../contract.ts";
import { startLinear } from "./loopback.ts";

// Polling cannot see a deletion, and has no push to confirm.
connectorContract("Linear with an API key and polling", startLinear, { without: ["deletes", "confirmation"] });

connectorContract("Linear as an app with webhooks", () => startLinear({ app: true, webhooks: true }), {
  only: ["login", "events", "trust", "edits", "deletes", "catchUp", "confirmation", "status", "downloads"],
});

connectorContract("Linear with agent sessions", () => startLinear({ app: true, webhooks: true, sessions: true }), {
  only: ["events", "reactions", "confirmation"],
});

import { connectorContract } from "../contract.ts";
import { startLoopbackSlack } from "./loopback-slack.ts";

connectorContract("Slack in Socket Mode", () => startLoopbackSlack());
connectorContract("Slack over HTTP", () => startLoopbackSlack({ transport: "http" }), {
  only: ["events", "edits", "deletes", "catchUp", "confirmation"],
});

import { connectorContract } from "../contract.ts";
import { startGitHub } from "./loopback-github.ts";

connectorContract("GitHub with a token and webhooks", () => startGitHub());

connectorContract("GitHub with an App and polling", () => startGitHub({ login: "app", webhooks: false }), {
  only: ["login", "events", "trust", "edits", "catchUp", "posts", "downloads"],
});

import type { LoginReport } from "../connector.ts";
import { mayUse, type Self } from "./login.ts";
import { readManifest } from "./manifest.ts";

export function inspect(self: Self): LoginReport {
  const missing = readManifest().oauth_config.scopes.bot.filter((scope) => !mayUse(self, scope));
  const fix =
    "Add them on the app's OAuth page, reinstall it and restart Crewline. docs/slack.md says what each is for.";
  return {
    account: `${self.name ?? self.userId}${self.url ? ` at ${self.url}` : ""}`,
    gaps: missing.length > 0 ? [`SLACK_BOT_TOKEN lacks these scopes: ${missing.join(", ")}. ${fix}`] : [],
  };
}

import { readManifest } from "../../connectors/slack/manifest.ts";
import type { Login } from "../log-in.ts";
import { collect, tryLogin } from "./credentials.ts";
import type { Section, Setup } from "./setup.ts";

export async function setUpSlack(setup: Setup, section: Section): Promise<Login> {
  const { asker, env } = setup;
  if (!env.SLACK_BOT_TOKEN) {
    asker.tell("This link fills in a Slack app. Choose your workspace, create the app, then choose Install App.");
    const manifest = encodeURIComponent(JSON.stringify(readManifest()));
    await asker.visit(`https://api.slack.com/apps?new_app=1&manifest_json=${manifest}`);
  }
  // A login over HTTP tries the bot token alone, and sends the signing secret nowhere.
  const alone = { SLACK_APP_TOKEN: undefined, SLACK_SIGNING_SECRET: "not asked for yet" };
  await collect(setup, { SLACK_BOT_TOKEN: "Bot User OAuth Token, on the Install App page (xoxb-…)" }, (given) =>
    tryLogin("slack", section, { ...given, ...alone }),
  );
  const transport = env.SLACK_SIGNING_SECRET && !env.SLACK_APP_TOKEN ? "SLACK_SIGNING_SECRET" : "SLACK_APP_TOKEN";
  const question = "App-level token with connections:write, made under Basic Information (xapp-…)";
  return collect(setup, { [transport]: question }, (given) => tryLogin("slack", section, given));
}

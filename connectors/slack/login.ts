import { z } from "zod";
import type { SlackConfig } from "../../core/config/slack.ts";
import { UserError } from "../../core/errors.ts";
import type { ConnectorContext } from "../connector.ts";
import { PlatformError } from "../platform-error.ts";
import { type Call, clientOptions, createCall, slackCode } from "./api.ts";

/** A checked login, and what every part of the connector needs with it. */
export interface Slack {
  config: SlackConfig;
  context: ConnectorContext;
  token: string;
  call: Call;
  self: Self;
}

/** The bot's own account. */
export interface Self {
  userId: string;
  name?: string;
  botId?: string;
  teamId?: string;
  /** The workspace's address. */
  url?: string;
  /** Unset if Slack did not list them. */
  scopes?: string[];
}

const REQUIRED_SCOPES = ["chat:write", "users:read"];

const authSchema = z.object({
  user_id: z.string(),
  user: z.string().optional(),
  bot_id: z.string().optional(),
  team_id: z.string().optional(),
  url: z.string().optional(),
  response_metadata: z.object({ scopes: z.array(z.string()).optional() }),
});

export function readCredentials({ env }: ConnectorContext): Record<"token" | "appToken" | "secret", string> {
  const read = (name: string): string => env[name]?.trim() ?? "";
  return { token: read("SLACK_BOT_TOKEN"), appToken: read("SLACK_APP_TOKEN"), secret: read("SLACK_SIGNING_SECRET") };
}

export async function logIn(config: SlackConfig, context: ConnectorContext): Promise<Slack> {
  const { token, appToken, secret } = readCredentials(context);
  if (!token) throw new UserError("Slack needs SLACK_BOT_TOKEN: the app's Bot User OAuth Token (xoxb-…).");
  if (!appToken && !secret)
    throw new UserError("Slack needs SLACK_APP_TOKEN (xapp-…) for Socket Mode, or SLACK_SIGNING_SECRET for HTTP.");

  const options = clientOptions(config.api_url, context.log);
  const call = createCall(token, options);
  const auth = authSchema.parse(
    await call("auth.test").catch((error: unknown) => {
      throw rejection("SLACK_BOT_TOKEN", "Copy the token (xoxb-…) from the app's OAuth page.", error) ?? error;
    }),
  );
  const { scopes } = auth.response_metadata;
  const missing = REQUIRED_SCOPES.filter((scope) => scopes && !scopes.includes(scope));
  if (missing.length > 0)
    throw new UserError(`SLACK_BOT_TOKEN lacks ${missing.join(" and ")}. Add that scope and reinstall the Slack app.`);

  if (appToken)
    await createCall(
      appToken,
      options,
    )("apps.connections.open").catch((error: unknown) => {
      const wrong = rejection("SLACK_APP_TOKEN", "Make an app-level token (xapp-…) with connections:write.", error);
      // Any other failure is left to the socket, which keeps trying.
      if (wrong) throw wrong;
    });

  const self = {
    userId: auth.user_id,
    name: auth.user,
    botId: auth.bot_id,
    teamId: auth.team_id,
    url: auth.url,
    scopes,
  };
  return { config, context, token, call, self };
}

export function mayUse(self: Self, scope: string): boolean {
  return self.scopes?.includes(scope) ?? true;
}

function rejection(variable: string, fix: string, error: unknown): UserError | undefined {
  if (!(error instanceof PlatformError) || (error.kind !== "auth" && error.kind !== "refused")) return undefined;
  return new UserError(`Slack rejected ${variable} (${slackCode(error)}). ${fix}`, { cause: error });
}

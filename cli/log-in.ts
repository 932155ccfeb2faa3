import type { Connector, ConnectorContext, LoginReport } from "../connectors/connector.ts";
import { createConnector, type RemotePlatform } from "../connectors/list.ts";
import { PlatformError } from "../connectors/platform-error.ts";
import type { Config } from "../core/config/schema.ts";
import { CREDENTIAL_VARIABLES, type Variables } from "../core/environment.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { createLogger } from "../core/log.ts";
import { createRedactor } from "../core/redaction.ts";

export const PLATFORM_TITLES: Record<RemotePlatform, string> = {
  github: "GitHub",
  slack: "Slack",
  linear: "Linear",
  discord: "Discord",
};

export type Login = LoginReport & { connector: Connector };

/** Logs in as the bot would, with no database. It listens to nothing and posts nothing. Fails with a `UserError`. */
export async function logIn<Name extends RemotePlatform>(
  platform: Name,
  section: Required<Config["connectors"]>[Name],
  env: Variables,
): Promise<Login> {
  const redactor = createRedactor(CREDENTIAL_VARIABLES.map((name) => env[name]));
  const context: ConnectorContext = {
    env,
    log: createLogger("silent", redactor),
    emit: async () => {},
    cursors: { get: async () => undefined, set: async () => {} },
    firstStartedAt: new Date().toISOString(),
    knownThreads: async () => [],
    watchedPulls: async () => [],
    addSecret: (secret) => redactor.add([secret]),
  };
  try {
    const connector = await createConnector(platform, section, context);
    await connector.connect();
    return { connector, ...(await connector.inspect()) };
  } catch (error) {
    const message = redactor.redact(messageOf(error));
    if (error instanceof UserError) throw new UserError(message, { status: 401 });
    const limited = error instanceof PlatformError && error.kind === "rate_limited";
    const fix = limited ? "Try again later" : `Check the network, and connectors.${platform}.api_url if it is set`;
    throw new UserError(`${message.replace(/\.$/, "")}. ${fix}.`, { status: 503 });
  }
}

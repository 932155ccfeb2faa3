import { findBotUrl } from "../core/bot-url.ts";
import { readEnvironment } from "../core/environment.ts";
import { UserError } from "../core/errors.ts";
import { readHomeFile } from "../core/home.ts";

/** The bot's address and the admin token. Unlike serving, this writes nothing. */
export function findBot(): { url: string; token: string } {
  const environment = readEnvironment();
  const token = environment.env.CREWLINE_ADMIN_TOKEN ?? readHomeFile(environment.home, "admin-token");
  if (token) return { url: findBotUrl(environment, "admin-token"), token };
  throw new UserError(
    `There is no admin token in ${environment.home}. Run \`crewline start\` first, or set CREWLINE_ADMIN_TOKEN to the bot's.`,
    { status: 401 },
  );
}

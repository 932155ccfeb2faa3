import type { Login } from "../log-in.ts";
import { askUntilValid } from "./asker.ts";
import { checkSection, collect, tryLogin } from "./credentials.ts";
import type { Section, Setup } from "./setup.ts";

export async function setUpDiscord(setup: Setup, section: Section): Promise<Login> {
  const { asker, env, options, draft } = setup;
  if (!env.DISCORD_BOT_TOKEN) {
    asker.tell("Create an application. On its Bot page, turn on Message Content Intent and choose Reset Token.");
    await asker.visit("https://discord.com/developers/applications");
  }
  let login = await collect(setup, { DISCORD_BOT_TOKEN: "The bot's token" }, (given) =>
    tryLogin("discord", section, given),
  );
  while (asker.interactive && login.gaps.length > 0) {
    for (const gap of login.gaps) asker.tell(gap, "warn");
    if (!(await asker.confirm("When that is done, check again?", true))) break;
    login = await tryLogin("discord", section, env);
  }

  const trust = (role: string): void => {
    if (role) section.trusted_roles = checkSection("discord", { trusted_roles: [role] }).trusted_roles;
  };
  const question = "The server's owner and administrators may direct agents. Id of one more role that may, if any:";
  if (options.discordRole) trust(options.discordRole);
  else if (!draft.config.connectors.discord) await askUntilValid(asker, question, "", trust);
  return login;
}

import type { RemotePlatform } from "../../connectors/list.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Variables } from "../../core/environment.ts";
import { UserError } from "../../core/errors.ts";
import { type Login, logIn, PLATFORM_TITLES } from "../log-in.ts";
import { withProgress } from "../progress.ts";
import { checkUnwritten } from "./draft.ts";
import type { Section, Setup } from "./setup.ts";

/** Logs in with an entry that is not in the configuration yet. */
export async function tryLogin(platform: RemotePlatform, section: Section, env: Variables): Promise<Login> {
  return withProgress(`Asking ${PLATFORM_TITLES[platform]}`, logIn(platform, checkSection(platform, section), env));
}

export function checkSection<Name extends RemotePlatform>(
  platform: Name,
  section: Section,
): Required<Config["connectors"]>[Name] {
  const { connectors } = checkUnwritten(JSON.stringify({ agents: {}, connectors: { [platform]: section } }));
  return connectors[platform] as Required<Config["connectors"]>[Name];
}

/**
 * Takes each variable from where it is set, or else asks for it; has `check` try them; and saves them once it passes.
 * One that is set is never replaced: the environment would win over the new value, and `.env` is not overwritten.
 */
export async function collect<Result>(
  setup: Setup,
  questions: Record<string, string | (() => Promise<string>)>,
  check: (env: Variables) => Promise<Result>,
): Promise<Result> {
  const { asker, env } = setup;
  const preset = Object.keys(questions).filter((name) => env[name]);
  for (;;) {
    const values: Record<string, string> = {};
    for (const [name, ask] of Object.entries(questions))
      values[name] = env[name] ?? unwrap(await (typeof ask === "string" ? asker.secret(ask, name) : ask()), name);
    try {
      const result = await check({ ...env, ...values });
      await setup.save(values);
      return result;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const places = preset.map((name) => ` ${name} is from ${setup.isSaved(name) ? ".env" : "the environment"}.`);
      const refusal = new UserError(error.message + places.join(""), { status: error.status });
      if (!asker.interactive || preset.length === Object.keys(questions).length) throw refusal;
      asker.tell(refusal.message, "warn");
      if (!(await asker.confirm("Try again?", true))) throw new GaveUp();
    }
  }
}

/** The person has seen what is wrong, and wants to go on without this platform. */
export class GaveUp extends Error {}

/** People paste whole lines of a `.env` file too. */
function unwrap(pasted: string, name: string): string {
  const value = pasted.trim().replace(new RegExp(`^(export\\s+)?${name}\\s*=\\s*`, "i"), "");
  return value.replace(/^(["'])(.*)\1$/s, "$2");
}

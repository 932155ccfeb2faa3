import type { CodeHost } from "../../connectors/connector.ts";
import { REMOTE_PLATFORMS } from "../../connectors/list.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Variables } from "../../core/environment.ts";
import { logIn, PLATFORM_TITLES } from "../log-in.ts";
import { attempt, type Finding, ok, skipped, warning } from "./finding.ts";

/** Also gives the code host, if its login works, for the git check to borrow from. */
export async function checkConnectors(
  { connectors }: Config,
  env: Variables,
): Promise<{ findings: Finding[]; codeHost?: CodeHost }> {
  let codeHost: CodeHost | undefined;
  const checks = REMOTE_PLATFORMS.flatMap((platform) => {
    const section = connectors[platform];
    const title = PLATFORM_TITLES[platform];
    if (!section) return [];
    return attempt(async () => {
      const { connector, account, gaps } = await logIn(platform, section, env);
      codeHost ??= connector.codeHost;
      return [ok(`${title}: logged in as ${account}.`), ...gaps.map((gap) => warning(`${title}: ${gap}`))];
    }, title);
  });
  if (checks.length === 0) return { findings: [skipped("None is set up. Add one with `crewline init`.")] };
  const findings = (await Promise.all(checks)).flat();
  return { findings, codeHost };
}

import { hostsOf } from "../../connectors/github/hosts.ts";
import type { RemotePlatform } from "../../connectors/list.ts";
import { UserError } from "../../core/errors.ts";
import { type Login, PLATFORM_TITLES } from "../log-in.ts";
import { GaveUp } from "./credentials.ts";
import { setUpDiscord } from "./discord.ts";
import { leftAsItIs } from "./draft.ts";
import { repoOn, setUpGitHub } from "./github.ts";
import { setUpLinear } from "./linear.ts";
import type { Section, Setup } from "./setup.ts";
import { setUpSlack } from "./slack.ts";

/** Each gets a working login, and fills in its section. Linear is before GitHub, to be the tracker where both are. */
const STEPS: Record<RemotePlatform, (setup: Setup, section: Section) => Promise<Login>> = {
  slack: setUpSlack,
  discord: setUpDiscord,
  linear: setUpLinear,
  github: setUpGitHub,
};
const PLATFORMS = Object.keys(STEPS) as RemotePlatform[];

/** Gives the account of each platform that was connected. A person can go on without one that fails; a script cannot. */
export async function addPlatforms(setup: Setup): Promise<Partial<Record<RemotePlatform, string>>> {
  const { asker, draft, options, warn } = setup;
  const chosen = await choosePlatforms(setup);
  const accounts: Partial<Record<RemotePlatform, string>> = {};
  for (const platform of PLATFORMS.filter((name) => chosen.includes(name))) {
    const title = PLATFORM_TITLES[platform];
    const { api_url, repos, teams, servers } = Object(draft.config.connectors[platform]);
    const section: Section = { api_url: options.apiUrl?.[platform] ?? api_url, repos, teams, servers };
    try {
      const { account, gaps } = await STEPS[platform](setup, section);
      addSection(setup, platform, section);
      accounts[platform] = account;
      asker.tell(`${title}: logged in as ${account}.`, "success");
      for (const gap of gaps) warn(`${title}: ${gap}`);
    } catch (error) {
      if (!asker.interactive || !(error instanceof UserError || error instanceof GaveUp)) throw error;
      if (error instanceof UserError) asker.tell(error.message, "warn");
      warn(`${title} is not set up. To try again, run \`crewline init --connect ${platform}\`.`);
    }
  }
  return accounts;
}

function addSection({ draft, warn }: Setup, platform: RemotePlatform, section: Section): void {
  const given = Object.entries(section).filter(([, value]) => value !== undefined);
  draft.add(["connectors", platform], Object.fromEntries(given));
  for (const [key, value] of given) {
    draft.add(["connectors", platform, key], value);
    const present = Object(draft.config.connectors[platform])[key];
    if (![value].flat().every((item) => [present].flat().includes(item)))
      warn(leftAsItIs(`connectors.${platform}.${key}`));
  }
}

async function choosePlatforms({ asker, draft, options, repo = "" }: Setup): Promise<RemotePlatform[]> {
  const implied = {
    github: options.githubApp || options.publicUrl,
    linear: options.linearTeam,
    discord: options.discordRole,
    slack: false,
  };
  const named = [...(options.connect ?? []), ...PLATFORMS.filter((platform) => implied[platform])];
  if (options.connect || named.length > 0 || !asker.interactive) return named;
  const { connectors } = draft.config;
  const choices = PLATFORMS.map((value) => ({
    value,
    label: `${PLATFORM_TITLES[value]}${connectors[value] ? " (set up; choose it to check its login)" : ""}`,
  }));
  const usual: RemotePlatform[] = !connectors.github && repoOn(hostsOf(options.apiUrl?.github), repo) ? ["github"] : [];
  return asker.some("Where will people talk to them? With none, it is this terminal.", choices, usual);
}

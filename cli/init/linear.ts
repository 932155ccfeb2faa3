import type { Login } from "../log-in.ts";
import { askUntilValid } from "./asker.ts";
import { checkSection, collect, tryLogin } from "./credentials.ts";
import type { Section, Setup } from "./setup.ts";

const WAYS = {
  app: {
    guide: "As an administrator, create an OAuth application named Crewline, and turn on client credentials.",
    link: "https://linear.app/settings/api/applications/new",
    questions: { LINEAR_CLIENT_ID: "Its client id", LINEAR_CLIENT_SECRET: "Its client secret" },
  },
  key: {
    guide: "Make a key with read and write access, on an account just for Crewline: each mention of it wakes an agent.",
    link: "https://linear.app/settings/account/security",
    questions: { LINEAR_API_KEY: "The API key (lin_api_…)" },
  },
};

export async function setUpLinear(setup: Setup, section: Section): Promise<Login> {
  const { asker, env, options, draft, project } = setup;
  const login = await collect(setup, WAYS[await chooseWay(setup)].questions, (given) =>
    tryLogin("linear", section, given),
  );

  async function serveTeam(key: string): Promise<void> {
    if (!key) return;
    await tryLogin("linear", { ...section, teams: [key] }, env);
    const { teams = [] } = checkSection("linear", { teams: [key] });
    section.teams = teams;
    if (project) draft.add(["projects", project, "tracker"], `linear:${teams[0]}`);
  }
  const question = "Key of the team to serve, as in ENG-42. Leave it empty for all teams.";
  if (options.linearTeam) await serveTeam(options.linearTeam);
  else if (!draft.config.connectors.linear) await askUntilValid(asker, question, "", serveTeam);
  return login;
}

async function chooseWay({ asker, env }: Setup): Promise<keyof typeof WAYS> {
  if (env.LINEAR_CLIENT_ID || env.LINEAR_CLIENT_SECRET) return "app";
  if (env.LINEAR_API_KEY || !asker.interactive) return "key";
  const way = await asker.one("How should Crewline log in to Linear?", [
    { value: "app", label: "As an app", hint: "a user of its own, with agent sessions" },
    { value: "key", label: "With an API key", hint: "posts as the key's owner" },
  ]);
  asker.tell(WAYS[way].guide);
  await asker.visit(WAYS[way].link);
  return way;
}

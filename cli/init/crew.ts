import { basename, resolve } from "node:path";
import { execa } from "execa";
import { findKey } from "../../core/config/schema.ts";
import { UserError } from "../../core/errors.ts";
import { PACKAGE_ROOT } from "../../core/package.ts";
import type { ProviderName } from "../../core/providers.ts";
import { repoIdentity, sameRepo } from "../../core/repo-urls.ts";
import { findInstalledProviders } from "../../daemon/host/installed-providers.ts";
import { hasLogin } from "../../daemon/host/provider-login.ts";
import { PROVIDERS } from "../../daemon/providers/list.ts";
import { askUntilValid } from "./asker.ts";
import { leftAsItIs } from "./draft.ts";
import type { Setup } from "./setup.ts";

const FIRST_AGENT = "coder";

/** The first provider's agent is the default one. Each other is named after its provider. */
export async function addAgents(setup: Setup): Promise<void> {
  const { options, draft, env, warn } = setup;
  const present = Object.values(draft.config.agents).map(({ provider }) => provider);
  if (!options.provider && present.some((provider) => provider !== "command")) return;
  const installed = (await findInstalledProviders(env.PATH)).map(({ name }) => name as ProviderName);
  const chosen = options.provider ?? (await chooseProviders(setup, installed));

  for (const provider of new Set(chosen.filter((name) => !present.includes(name)))) {
    const { agents, squads, people } = draft.config;
    const name = [FIRST_AGENT, provider].find((free) => !findKey({ ...agents, ...squads, ...people }, free));
    if (!name) throw new UserError(`The name ${provider} is taken. Add an agent for it to the configuration yourself.`);
    // A lone agent is the default without being named, which a second one would end.
    const [lone, ...others] = Object.keys(agents);
    draft.add(["agents", name], { provider, ...(name === FIRST_AGENT && { skills: ["builtin:issue-to-pr"] }) });
    if (others.length === 0) draft.add(["default_agent"], lone ?? name);
    const cli = PROVIDERS[provider];
    if (!installed.includes(provider)) warn(`\`${cli.executable}\` is not on PATH. Install it where agents will run.`);
    else if (!hasLogin(cli, env)) warn(`No login for ${provider} was found. To log in, ${cli.howToLogIn}.`);
  }
}

async function chooseProviders({ asker, env }: Setup, installed: ProviderName[]): Promise<ProviderName[]> {
  const ready = installed.filter((name) => hasLogin(PROVIDERS[name], env));
  const others = Object.entries(PROVIDERS).flatMap(([name, { executable }]) =>
    executable ? (name as ProviderName) : [],
  );
  const [first = "claude", ...rest] = new Set([...ready, ...installed, ...others]);
  const choice = (value: ProviderName): { value: ProviderName; label: string } => {
    const state = ready.includes(value) ? "installed, with a login" : "installed";
    return { value, label: installed.includes(value) ? `${value} (${state})` : value };
  };
  const main = await asker.one(`Which agent CLI should ${FIRST_AGENT} use?`, [choice(first), ...rest.map(choice)]);
  const more = installed.filter((name) => name !== main);
  if (more.length === 0) return [main];
  const usual = more.filter((name) => ready.includes(name));
  return [main, ...(await asker.some("Which others get an agent of their own name?", more.map(choice), usual))];
}

export async function addBudget({ options, asker, draft, warn }: Setup): Promise<void> {
  const add = (amount: string): void => {
    if (draft.config.budgets.per_day) warn(leftAsItIs("budgets.per_day"));
    // A bare number is dollars, since a shell would expand `$50`.
    else if (!/^(none)?$/i.test(amount)) draft.add(["budgets", "per_day"], amount.replace(/^(?=[\d.]+$)/, "$$"));
  };
  if (options.budget !== undefined) return add(options.budget.trim());
  if (!draft.isNew) return;
  // Only Claude Code says what a turn cost.
  const hasCost = Object.values(draft.config.agents).every(({ provider }) => provider === "claude");
  const question = "How much may all agents use in a day? Leave it empty for no limit.";
  await askUntilValid(asker, question, hasCost ? "$50" : "100M tokens", add);
}

export async function addProject(setup: Setup): Promise<void> {
  const { options, asker, draft } = setup;
  if (options.repo === false) return;
  if (options.repo !== undefined) return useRepo(setup, options.repo);
  const { projects, default_project } = draft.config;
  const existing = default_project ?? Object.keys(projects)[0];
  if (existing) return void Object.assign(setup, { project: existing, repo: projects[existing]?.repos[0] });
  const question = "Which repository do they work on? Leave it empty for none.";
  await askUntilValid(asker, question, await findRemote(setup), (answer) => answer && useRepo(setup, answer));
}

function useRepo(setup: Setup, given: string): void {
  const { draft, directory } = setup;
  const repo = toUrl(given.trim(), directory);
  const identity = repoIdentity(repo);
  if (!identity) throw new UserError("Give the repository as a git URL, as owner/name on GitHub, or as a path.");
  const { projects } = draft.config;
  let project = Object.keys(projects).find((name) => projects[name]?.repos.some((url) => sameRepo(url, repo)));
  if (!project) {
    const words = basename(identity, ".git").replace(/[^\w-]+/g, "-");
    const name = words.replace(/^(?![a-z])/i, "repo-").slice(0, 60);
    project = findKey(projects, name) ? `${name}-${Object.keys(projects).length + 1}` : name;
    draft.add(["projects", project], { repos: [repo] });
    if (Object.keys(projects).length === 0) draft.add(["default_project"], project);
  }
  Object.assign(setup, { repo, project });
}

/** A login in a remote's URL must not reach a file that is committed. */
function toUrl(text: string, directory: string): string {
  if (/^\.\.?(\/|$)/.test(text)) return resolve(directory, text);
  if (/^[\w-]+\/[\w.-]+$/.test(text)) return `https://github.com/${text}`;
  return text.replace(/^(https?:\/\/)[^/]*@/i, "$1");
}

/** The remote of the repository that the directory is in, or else that repository itself. */
async function findRemote({ directory, env }: Setup): Promise<string> {
  const git = execa({ cwd: directory, env, extendEnv: false, reject: false });
  const root = (await git`git rev-parse --show-toplevel`).stdout;
  // `npm start` is run in Crewline's own checkout, which is not what the agents are for.
  if (!root || root === PACKAGE_ROOT) return "";
  const names = (await git`git remote`).stdout.split("\n");
  const name = names.includes("origin") ? "origin" : names[0];
  return name ? toUrl((await git`git remote get-url -- ${name}`).stdout, root) : root;
}

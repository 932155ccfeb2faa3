import { resolve } from "node:path";
import pRetry from "p-retry";
import { type Hosts, hostsOf } from "../../connectors/github/hosts.ts";
import { PERMISSIONS } from "../../connectors/github/permissions.ts";
import { UserError } from "../../core/errors.ts";
import { repoIdentity } from "../../core/repo-urls.ts";
import { readTextFile } from "../../core/text-file.ts";
import { type Login, logIn } from "../log-in.ts";
import { withProgress } from "../progress.ts";
import { askUntilValid } from "./asker.ts";
import { checkSection, collect, tryLogin } from "./credentials.ts";
import { createApp, PATIENCE_MS } from "./github-app.ts";
import type { Section, Setup } from "./setup.ts";

const INSTALL_POLL_MS = 2000;

export async function setUpGitHub(setup: Setup, section: Section): Promise<Login> {
  const { asker, env, options, draft, project } = setup;
  const hosts = hostsOf(section.api_url as string | undefined);
  if (!section.repos || options.repo) section.repos = await chooseRepo(setup, hosts);
  const [repo = ""] = checkSection("github", section).repos;
  const check = (given: Setup["env"]): Promise<Login> => tryLogin("github", section, given);

  let login: Login;
  const way = await chooseWay(setup);
  if (way === "new") {
    login = await createAndInstall(setup, section, hosts, repo);
  } else if (way === "app") {
    const askKey = (): Promise<string> =>
      asker.interactive
        ? askUntilValid(asker, "Path of its private key (.pem)", "", (path) => readKey(setup, path))
        : asker.secret("", "GITHUB_PRIVATE_KEY");
    login = await collect(setup, { GITHUB_APP_ID: "The App's id", GITHUB_PRIVATE_KEY: askKey }, check);
  } else {
    if (!env.GITHUB_TOKEN && asker.interactive) {
      const wanted = Object.entries(PERMISSIONS).map(([name, { level }]) => `${name}: ${level}`);
      asker.tell(`Make a token for ${repo}, best on an account just for Crewline, with ${wanted.join(", ")}.`);
      await asker.visit(`${hosts.web}/settings/personal-access-tokens/new`);
    }
    login = await collect(setup, { GITHUB_TOKEN: "The token" }, check);
    asker.tell(`Every mention of @${login.account} there, and every issue assigned to it, will wake an agent.`);
  }
  const source = setup.repo && login.connector.codeHost?.sourceOf(setup.repo);
  if (project && source) draft.add(["projects", project, "tracker"], source);
  return login;
}

async function chooseRepo({ asker, repo = "" }: Setup, hosts: Hosts): Promise<string[]> {
  const read = (name: string): string[] => {
    if (!name) throw new UserError("GitHub needs a repository, such as acme/shop. A script gives it with --repo.");
    return checkSection("github", { repos: [name] }).repos;
  };
  const name = repoOn(hosts, repo);
  return name ? read(name) : askUntilValid(asker, "Which repository on GitHub, as owner/name?", "", read);
}

/** `owner/name`, if the URL is of a repository on that GitHub. Its SSH address has no web port. */
export function repoOn(hosts: Hosts, url: string): string | undefined {
  const [, host, name] = /^([^/:]+)(?::\d+)?\/([^/]+\/[^/]+)$/.exec(repoIdentity(url) ?? "") ?? [];
  return host === new URL(hosts.web).hostname ? name : undefined;
}

async function chooseWay(setup: Setup): Promise<"new" | "app" | "token"> {
  const { asker, env, options } = setup;
  const hasApp = env.GITHUB_APP_ID || env.GITHUB_PRIVATE_KEY;
  const wantsNew = options.githubApp || options.publicUrl;
  if (hasApp && wantsNew) setup.warn("No App was created, since GITHUB_APP_ID or GITHUB_PRIVATE_KEY is set already.");
  if (hasApp) return "app";
  if (wantsNew) return "new";
  if (!asker.interactive || setup.isSaved("GITHUB_TOKEN")) return "token";
  // Many shells have a GITHUB_TOKEN that is meant for something else, so it is only offered.
  return asker.one("How should Crewline log in to GitHub?", [
    { value: "new", label: "Create a GitHub App", hint: "a few clicks in your browser" },
    { value: "token", label: env.GITHUB_TOKEN ? "With the GITHUB_TOKEN that is set" : "With a token" },
    { value: "app", label: "As an App that I have" },
  ]);
}

async function createAndInstall(setup: Setup, section: Section, hosts: Hosts, repo: string): Promise<Login> {
  const { installUrl } = await createApp(setup, hosts, repo);
  setup.asker.tell(`The App's key is in .env. Now install the App on ${repo}: ${installUrl}`);
  const config = checkSection("github", section);
  const installed = pRetry(() => logIn("github", config, setup.env), {
    retries: Number.POSITIVE_INFINITY,
    factor: 1,
    minTimeout: INSTALL_POLL_MS,
    maxRetryTime: PATIENCE_MS,
  });
  return withProgress(`Waiting for the App to be installed on ${repo}`, installed);
}

function readKey({ directory, env }: Setup, path: string): string {
  const file = resolve(
    directory,
    path.replace(/^~(?=\/)/, () => env.HOME ?? "~"),
  );
  const text = readTextFile(file);
  if (!text) throw new UserError(`There is no ${file}.`);
  return text;
}

import type { CodeHost } from "../connectors/connector.ts";
import { projectSchema } from "../core/config/project.ts";
import type { ClaimedProject } from "../core/protocol/claim.ts";
import { idOf, type Source } from "../core/refs.ts";
import type { Bot } from "./bot.ts";
import type { Thread } from "./mirror/threads.ts";
import { own } from "./names.ts";

type Placed = Pick<Thread, "ref" | "source" | "project">;

/** The configured project that a thread belongs to. A repository's thread never falls to the default one. */
export function projectOf(bot: Bot, thread: Placed): ClaimedProject | undefined {
  const config = bot.config.current;
  const projects = Object.entries(config.projects).map(([name, project]) => ({ name, ...project }));
  return (
    projects.find(({ name }) => name === thread.project) ??
    projects.find(({ sources }) => sources.includes(thread.ref)) ??
    projects.find(({ sources }) => sources.includes(thread.source)) ??
    projects.find((project) => sourcesOf(bot, project).includes(thread.source)) ??
    (bot.connectors.find(thread.ref)?.codeHost
      ? undefined
      : projects.find(({ name }) => name === config.default_project))
  );
}

/** As `projectOf`, but a repository's thread that no project claims gets a project of just that repository. */
export async function workingProject(bot: Bot, thread: Placed): Promise<ClaimedProject | undefined> {
  const project = projectOf(bot, thread);
  const codeHost = bot.connectors.find(thread.ref)?.codeHost;
  if (project || !codeHost) return project;
  const repos = [await codeHost.repoUrl(thread.source)];
  return { name: idOf(thread.source), implied: true, ...projectSchema.parse({ repos, sources: [thread.source] }) };
}

/** What `workingProject` calls the project of a repository's thread that no configured one claims. */
export function ownProjectName(bot: Bot, thread: Placed): string | undefined {
  return bot.connectors.find(thread.ref)?.codeHost && idOf(thread.source);
}

/** Every place where a project's threads live. */
export function sourcesOf(bot: Bot, project: ClaimedProject): Source[] {
  const repos = project.repos.flatMap((url) => codeHostOf(bot, url)?.source ?? []);
  return [...(project.tracker ? [project.tracker] : []), ...project.sources, ...repos];
}

export function codeHostOf(bot: Bot, repoUrl: string): { codeHost: CodeHost; source: Source } | undefined {
  for (const { codeHost } of bot.connectors.all()) {
    const source = codeHost?.sourceOf(repoUrl);
    if (codeHost && source) return { codeHost, source };
  }
  return undefined;
}

export function defaultAgentOf(bot: Bot, thread: Placed): string | undefined {
  const config = bot.config.current;
  const agents = Object.keys(config.agents);
  return projectOf(bot, thread)?.default_agent ?? config.default_agent ?? (agents.length === 1 ? agents[0] : undefined);
}

export function namedProject(bot: Bot, name: string | undefined): ClaimedProject | undefined {
  const project = name === undefined ? undefined : own(bot.config.current.projects, name);
  return project && name !== undefined ? { name, ...project } : undefined;
}

/** The configured default, or else the only project. */
export function defaultProject(bot: Bot): ClaimedProject | undefined {
  const { projects, default_project } = bot.config.current;
  const names = Object.keys(projects);
  return namedProject(bot, default_project ?? (names.length === 1 ? names[0] : undefined));
}

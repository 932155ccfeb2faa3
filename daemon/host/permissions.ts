import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { Claim } from "../../core/protocol/claim.ts";
import { repoIdentity } from "../../core/repo-urls.ts";
import type { Settings } from "../../core/settings.ts";
import { RunFailure } from "../providers/provider.ts";
import { commandWords } from "../runs/script-paths.ts";
import type { Allow, WorkspaceSettings } from "./host-settings.ts";

type Limits = NonNullable<WorkspaceSettings["limits"]>;

/** Refuses a run that asks for more than the host allows its workspace. */
export function checkPermissions(
  { agent, project }: Pick<Claim, "agent" | "project">,
  limits: Limits | undefined,
  settings: Pick<Settings, "home" | "env">,
): void {
  if (!limits) return;
  const { allow } = limits;
  if (agent.sandbox !== true && !allow.sandbox) throw refusal(limits, `${agent.name}'s sandbox setting`, "sandbox");
  if (agent.inherit_mcp && !allow.inherit_mcp) throw refusal(limits, "the use of its own MCP servers", "inherit_mcp");
  if (project?.services && !allow.services) throw refusal(limits, `${project.name}'s services`, "services");
  if (project?.directory && !isInAny(allow.directory, project.directory))
    throw refusal(limits, `work in ${project.directory}`, "directory", project.directory);
  if (allow.sandbox) return;

  // A command's files are shown in its sandbox, and a repository is fetched outside it.
  const repos = (project?.repos ?? []).map((repo) => repoIdentity(repo) ?? repo);
  const homes = [settings.env.HOME ?? homedir(), settings.home];
  const hidden = [...commandWords(agent), ...repos].find(
    (path) => isAbsolute(path) && isInAny(homes, path) && !isInAny(allow.read, path),
  );
  if (hidden) throw refusal(limits, `reading ${hidden}`, "read", hidden);
}

export function refusal({ key, file }: Limits, what: string, setting: keyof Allow, item?: string): RunFailure {
  const fix = item ? `add ${JSON.stringify(item)} to \`${key}.${setting}\`` : `set \`${key}.${setting}: true\``;
  return new RunFailure({
    kind: "error",
    message: `This host does not allow ${what}. To allow it, ${fix} in ${file} and restart the daemon.`,
  });
}

function isInAny(folders: string[], path: string): boolean {
  return folders.some((folder) => relative(realPath(folder), realPath(path)).split(sep)[0] !== "..");
}

function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

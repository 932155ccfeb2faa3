import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { UserError } from "../errors.ts";
import type { Config } from "./schema.ts";

/**
 * Where sandboxed agents work in the folder that holds the configuration, saving that file uncovers it for a moment.
 * So there a reload changes nothing that bounds an agent.
 */
export function refuseUnreviewedChange(path: string, current: Config, next: Config): void {
  if (Object.values(current.agents).every(({ sandbox }) => sandbox === false)) return;
  const places = [realpathSync(path), join(realpathSync(dirname(path)), basename(path))];
  const holdsIt = (folder: string): boolean =>
    existsSync(folder) && places.some((place) => place.startsWith(realpathSync(folder) + sep));
  const exposed = Object.values(current.projects).find(
    ({ directory, worktree }) => directory && !worktree && holdsIt(directory),
  );
  if (!exposed) return;
  const [before, after] = [boundsOf(current), boundsOf(next)];
  const changed = Object.keys(before).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  if (changed.length === 0) return;
  throw new UserError(
    `Agents work in ${exposed.directory}, which holds ${basename(path)}, so this change to ${changed.join(" and ")} needs a restart. ` +
      "Check that it is yours first. A configuration outside that directory reloads in full.",
  );
}

/** All but what is known to be harmless, so that a new key needs no thought here. */
function boundsOf({ context, default_agent, squads, agents, ...others }: Config): Record<string, unknown> {
  const bounded = Object.entries(agents).map(
    ([name, { instructions, description, avatar, model, thinking, ...bounds }]) => [name, bounds],
  );
  return { ...others, agents: Object.fromEntries(bounded) };
}

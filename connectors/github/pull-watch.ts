import { z } from "zod";
import type { ThreadRef } from "../../core/refs.ts";
import type { ConnectorContext } from "../connector.ts";
import type { ConnectorEvent } from "../events.ts";
import type { PullReader } from "../pulls.ts";
import { unlessMissing } from "./errors.ts";
import { type Repo, sourceOf } from "./ids.ts";

// Checks and conflicts show in none of a repository's lists, and their webhooks come in any order. So both ways
// only say which pull request to look at, and the bot reads how it stands.

/** Each costs three conditional requests. More than this take turns. */
const PULLS_PER_SWEEP = 10;

const hintSchema = z.object({
  action: z.string().optional(),
  state: z.string().optional(),
  ref: z.string().optional(),
  branches: z.array(z.object({ name: z.string() })).default([]),
  check_run: z.object({ check_suite: z.object({ head_branch: z.string().nullish() }).nullish() }).optional(),
  pull_request: z.object({ head: z.object({ ref: z.string() }) }).optional(),
});

/** Gives the sweep of one repository's watched pull requests. */
export function createPullSweep(
  pulls: PullReader,
  repo: Repo,
  { watchedPulls, emit }: ConnectorContext,
): (signal: AbortSignal) => Promise<void> {
  /** What each looked like, least recently read first. */
  const seen = new Map<ThreadRef, string>();

  return async (signal) => {
    const versions = new Map((await watchedPulls(sourceOf(repo))).map(({ ref, version }) => [ref, version]));
    for (const ref of seen.keys()) if (!versions.has(ref)) seen.delete(ref);
    const unread = [...versions.keys()].filter((ref) => !seen.has(ref));

    for (const thread of [...unread, ...seen.keys()].slice(0, PULLS_PER_SWEEP)) {
      signal.throwIfAborted();
      const before = seen.get(thread) ?? "";
      // To the back of the line first, so that one which keeps failing does not starve the others.
      seen.delete(thread);
      seen.set(thread, before);
      const status = await unlessMissing(pulls.status(thread));
      const checks = status?.checks.map(({ name, state }) => [name, state]);
      const look = JSON.stringify([versions.get(thread), { ...status, checks }]);
      if (status && look !== before) await emit({ type: "pull_changed", thread });
      seen.set(thread, look);
    }
  };
}

/** An event for each watched pull request whose checks or conflicts a webhook may bear on. */
export async function pullHints(
  { watchedPulls }: ConnectorContext,
  repo: Repo,
  name: string,
  payload: unknown,
): Promise<ConnectorEvent[]> {
  const { heads = [], base } = branchesOf(name, payload);
  if (heads.length === 0 && !base) return [];
  return (await watchedPulls(sourceOf(repo)))
    .filter((pull) => heads.includes(pull.branch) || `refs/heads/${pull.base}` === base)
    .map(({ ref }) => ({ type: "pull_changed", thread: ref }));
}

function branchesOf(name: string, payload: unknown): { heads?: (string | null | undefined)[]; base?: string } {
  const hint = hintSchema.safeParse(payload).data;
  if (name === "push") return { base: hint?.ref };
  if (name === "status" && hint?.state !== "pending") return { heads: hint?.branches.map((branch) => branch.name) };
  if (name === "check_run" && hint?.action === "completed")
    return { heads: [hint.check_run?.check_suite?.head_branch] };
  if (name === "pull_request" && hint?.action === "synchronize") return { heads: [hint.pull_request?.head.ref] };
  return {};
}

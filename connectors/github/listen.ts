import pLimit from "p-limit";
import type { ConnectorContext } from "../connector.ts";
import type { PullReader } from "../pulls.ts";
import { sweepUntilAborted } from "../sweep.ts";
import type { Repo } from "./ids.ts";
import { once } from "./once.ts";
import { createPullSweep } from "./pull-watch.ts";
import { createRepoFeeds } from "./repo-feeds.ts";
import type { Site } from "./site.ts";
import { sweepEvents } from "./sweep-events.ts";

/** The cursor trails by one to two of these, for lists that lag. It moves in steps, as each move voids the ETags. */
const CURSOR_STEP_MS = 300_000;

/** GitHub allows 100 requests at a time, and a sweep makes three. */
const CONCURRENT_SWEEPS = 8;

/** Sweeps each repository on its own, so that a failing one delays no other. */
export async function listen(
  {
    repos,
    intervalMs,
    site,
    pulls,
  }: { repos: Repo[]; intervalMs: number; site: () => Promise<Site>; pulls: PullReader },
  context: ConnectorContext,
  signal: AbortSignal,
  onReady: () => void,
): Promise<void> {
  const limit = pLimit(CONCURRENT_SWEEPS);
  const pullLimit = pLimit(CONCURRENT_SWEEPS);
  const unready = new Set(repos);
  const listenedBefore = once(async () => Boolean(await context.cursors.get("listened")));

  /** A repository that is added to the configuration later starts then, not at the connector's first start. */
  async function startOf(repo: Repo): Promise<string> {
    let start = await context.cursors.get(`${repo} start`);
    if (!start) {
      const time = (await listenedBefore()) ? Date.now() : Date.parse(context.firstStartedAt);
      // GitHub's times are whole seconds.
      start = roundDown(time, 1000);
      await context.cursors.set(`${repo} start`, start);
    }
    if (unready.size === 1 && unready.has(repo)) await context.cursors.set("listened", "yes");
    if (unready.delete(repo) && unready.size === 0) onReady();
    return start;
  }

  await Promise.all(
    [...unready].flatMap((repo) => {
      const sweeper = once(async () => createSweeper(await startOf(repo), await site(), repo, context));
      const sweep = async (): Promise<void> => limit(await sweeper(), signal);
      // On their own too, so that no mention waits for them.
      const sweepPulls = createPullSweep(pulls, repo, context);
      const options = { intervalMs, signal, log: context.log.child({ repo }) };
      return [sweepUntilAborted(sweep, options), sweepUntilAborted(() => pullLimit(sweepPulls, signal), options)];
    }),
  );
}

function createSweeper(
  start: string,
  { api, scope }: Site,
  repo: Repo,
  { cursors, emit, log }: ConnectorContext,
): (signal: AbortSignal) => Promise<void> {
  const readFeeds = createRepoFeeds(api, repo, log);

  return async (signal) => {
    const since = (await cursors.get(`${repo} since`)) ?? start;
    const readings = await readFeeds(since, signal);
    const all = Object.values(readings);

    if (all.some(({ fresh }) => fresh.length > 0)) {
      for (const event of sweepEvents(await scope(repo), readings, start)) {
        signal.throwIfAborted();
        await emit(event);
      }
    }

    for (const reading of all) reading.keep();
    const next = roundDown(readings.comments.servedAt - CURSOR_STEP_MS, CURSOR_STEP_MS);
    if (next > since) await cursors.set(`${repo} since`, next);
  };
}

function roundDown(time: number, stepMs: number): string {
  return new Date(Math.floor(time / stepMs) * stepMs).toISOString();
}

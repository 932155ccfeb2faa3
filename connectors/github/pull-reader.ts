import { z } from "zod";
import type { Logger } from "../../core/log.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { PullReader } from "../pulls.ts";
import { readLogEnd } from "./check-logs.ts";
import { createCheckReader } from "./checks.ts";
import { locate } from "./ids.ts";
import { readFiles, readReviews } from "./reviews.ts";
import type { Site } from "./site.ts";

const pullSchema = z.object({
  state: z.string(),
  mergeable: z.boolean().nullish(),
  head: z.object({ sha: z.string() }),
  base: z.object({ sha: z.string(), ref: z.string() }),
});

export function createPullReader(site: () => Promise<Site>, log: Logger): PullReader {
  const readChecks = createCheckReader(log);

  async function readPull(thread: ThreadRef): Promise<z.infer<typeof pullSchema>> {
    const { repo, number } = locate(thread);
    return (await site()).api.poll(repo, `pulls/${number}`, pullSchema);
  }
  const checksOf = async (thread: ThreadRef, commit: string): ReturnType<typeof readChecks> =>
    readChecks((await site()).api, locate(thread).repo, commit);

  return {
    async status(thread) {
      const { state, mergeable, head } = await readPull(thread);
      const conflicts = typeof mergeable === "boolean" ? !mergeable : null;
      return { open: state === "open", commit: head.sha, conflicts, checks: await checksOf(thread, head.sha) };
    },
    async failingOnBase(thread) {
      const { base } = await readPull(thread);
      const [tip, earlier] = await Promise.all([checksOf(thread, `heads/${base.ref}`), checksOf(thread, base.sha)]);
      // Where the branch's newest commit has no result yet, the commit that the pull request builds on speaks for it.
      const passed = new Set(tip.filter(({ state }) => state === "passed").map(({ name }) => name));
      return [...tip, ...earlier.filter(({ name }) => !passed.has(name))]
        .filter(({ state }) => state === "failed")
        .map(({ name }) => name);
    },
    logEnd: async (thread, check) => readLogEnd((await site()).api, locate(thread).repo, check),
    reviews: async (thread) => readReviews(await site(), thread),
    files: async (thread) => readFiles(await site(), thread),
  };
}

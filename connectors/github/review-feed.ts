import type { Api } from "./api.ts";
import { unlessMissing } from "./errors.ts";
import type { Reading } from "./feed.ts";
import type { Repo } from "./ids.ts";
import { type Issue, type Review, reviewSchema } from "./payloads.ts";

/** A review in the same second as the last change leaves its pull request looking unchanged. */
const SETTLING_MS = 2000;

export type ReviewReading = Pick<Reading<{ pull: Issue; review: Review }>, "fresh" | "keep">;

/** Reviews have no list for a whole repository, so each pull request that changed is asked for its own. */
export function createReviewFeed(
  api: Api,
  repo: Repo,
): (pulls: Reading<Issue>, since: string, signal: AbortSignal) => Promise<ReviewReading> {
  let kept = new Map<number, { reviewIds: string[]; settled: boolean }>();

  return async (pulls, since, signal) => {
    const changed = new Set(pulls.fresh.map(({ item }) => item));
    const next: typeof kept = new Map();
    const fresh: ReviewReading["fresh"] = [];
    for (const pull of pulls.items) {
      let known = kept.get(pull.number);
      if (changed.has(pull) || !known?.settled) {
        const listed = await unlessMissing(api.list(repo, `pulls/${pull.number}/reviews`, reviewSchema, { signal }));
        const recent = (listed ?? []).filter(({ submitted_at }) => submitted_at && submitted_at >= since);
        for (const review of recent)
          if (!known?.reviewIds.includes(review.id)) fresh.push({ item: { pull, review }, seenBefore: false });
        const settled = pulls.servedAt - Date.parse(pull.updated_at) >= SETTLING_MS;
        known = { reviewIds: recent.map(({ id }) => id), settled };
      }
      next.set(pull.number, known);
    }
    const keep = (): void => {
      kept = next;
    };
    return { fresh, keep };
  };
}

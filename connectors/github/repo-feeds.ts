import type { Logger } from "../../core/log.ts";
import type { Api } from "./api.ts";
import { isKind } from "./errors.ts";
import { createFeed, type Feed, type FeedSpec, type Reading } from "./feed.ts";
import type { Repo } from "./ids.ts";
import {
  type Comment,
  commentSchema,
  type InlineComment,
  type Issue,
  type IssueEvent,
  inlineCommentSchema,
  issueEventSchema,
  issueSchema,
  toSeconds,
} from "./payloads.ts";
import { createReviewFeed, type ReviewReading } from "./review-feed.ts";

export interface Readings {
  issues: Reading<Issue>;
  pulls: Reading<Issue>;
  comments: Reading<Comment>;
  inlineComments: Reading<InlineComment>;
  issueEvents: Reading<IssueEvent>;
  reviews: ReviewReading;
}

const NEWEST_FIRST = { sort: "updated", direction: "desc" };

/** Two lists take no `since`, and are fetched again on any change, so their pages are short. */
const SHORT_PAGE = { per_page: 30 };

const updatedAt = (item: { updated_at: string }): string => item.updated_at;

/** The lists that together tell what happened in a repository. */
export function createRepoFeeds(
  api: Api,
  repo: Repo,
  log: Logger,
): (since: string, signal: AbortSignal) => Promise<Readings> {
  function optionalFeed<Item extends { id: string | number }>(spec: FeedSpec<Item>): Feed<Item> {
    const feed = createFeed(api, repo, spec);
    let warned = false;
    return (since, signal) =>
      feed(since, signal).catch((error) => {
        // An older server or a missing permission. A login that is wrong altogether fails the other lists too.
        if (!isKind(error, "not_found", "auth")) throw error;
        if (!warned) log.warn(`sweeps of ${repo} leave out ${spec.path}. ${error.message}`);
        warned = true;
        return { items: [], fresh: [], servedAt: 0, keep() {} };
      });
  }

  const ofIssues = { schema: issueSchema, timeOf: updatedAt, versionOf: (issue: Issue) => issue };
  const ofComments = {
    query: (since: string) => ({ ...NEWEST_FIRST, since: toSeconds(since) }),
    timeOf: updatedAt,
    versionOf: ({ body }: { body: string }) => body,
  };
  const issues = createFeed<Issue>(api, repo, {
    ...ofIssues,
    path: "issues",
    query: (since) => ({ ...NEWEST_FIRST, state: "all", since: toSeconds(since) }),
  });
  const comments = createFeed<Comment>(api, repo, { ...ofComments, path: "issues/comments", schema: commentSchema });
  const pulls = optionalFeed<Issue>({
    ...ofIssues,
    path: "pulls",
    query: () => ({ ...NEWEST_FIRST, ...SHORT_PAGE, state: "all" }),
  });
  const inline = optionalFeed<InlineComment>({ ...ofComments, path: "pulls/comments", schema: inlineCommentSchema });
  const issueEvents = optionalFeed({
    path: "issues/events",
    schema: issueEventSchema,
    query: () => SHORT_PAGE,
    timeOf: (event) => event.created_at,
  });
  const reviews = createReviewFeed(api, repo);

  return async (since, signal) => {
    // What was said is read before the threads, so that its thread is among them and no older than it.
    const said = await Promise.all([comments(since, signal), inline(since, signal), issueEvents(since, signal)]);
    const threads = await Promise.all([issues(since, signal), pulls(since, signal)]);
    return {
      comments: said[0],
      inlineComments: said[1],
      issueEvents: said[2],
      issues: threads[0],
      pulls: threads[1],
      reviews: await reviews(threads[1], since, signal),
    };
  };
}

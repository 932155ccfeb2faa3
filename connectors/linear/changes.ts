import type { Inbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { CHANGED_COMMENTS, CHANGED_ISSUES, CHANGED_PROMPTS } from "./queries.ts";
import { addressesBot, namesBot } from "./text.ts";
import { refOf, toComment, toSnapshot } from "./threads.ts";

export type ChangeKind = "issues" | "comments" | "prompts";

/** Something that was fetched and is ready to be emitted. `at` gives its place in line. */
export interface Fetched {
  at: string;
  emit(): Promise<void>;
  /** Whether it has nothing for the bot but a mention in a quote or in code. */
  onlyQuotesBot?(): boolean;
}

/** Keeps a query under Linear's limit of 10,000 points. */
export const FETCH_SIZE = 15;

/** Reads at most `FETCH_SIZE` changed things of one kind. */
export async function fetchChanges(
  link: Link,
  inbound: Inbound,
  { kind, ids, since }: { kind: ChangeKind; ids: string[]; since: string },
): Promise<Fetched[]> {
  const { api, people } = link;
  const variables = { ids, count: ids.length };
  if (kind === "prompts")
    return (await api.request(CHANGED_PROMPTS, variables)).found.map((prompt) => ({
      at: prompt.createdAt,
      emit: () => inbound.prompt(prompt),
    }));

  if (kind === "comments")
    return (await api.request(CHANGED_COMMENTS, variables)).found.flatMap(({ issue, ...comment }) => {
      if (!issue) return [];
      const history = issue.comments.length === 1 ? [] : undefined;
      const where = { thread: refOf(issue), snapshot: toSnapshot(issue, link), history };
      return {
        at: comment.createdAt,
        emit: () => inbound.comment(comment, where, since),
        onlyQuotesBot: () => namesBot(comment.body, people) && !addressesBot(toComment(comment, link).body),
      };
    });

  return (await api.request(CHANGED_ISSUES, variables)).found.map(({ history: { nodes, pageInfo }, ...issue }) => {
    const entries = nodes.toSorted((a, b) => b.updatedAt.localeCompare(a.updatedAt));
    const history = { entries, complete: !pageInfo.hasNextPage };
    return {
      // A comment moves `updatedAt`, and must come after the assignment that it follows up on.
      at: entries[0]?.updatedAt ?? issue.createdAt,
      emit: async () => void (await inbound.issue(issue, history, { since, pushed: false })),
      onlyQuotesBot: () =>
        issue.delegate?.id !== people.viewer.id &&
        namesBot(issue.description ?? "", people) &&
        !addressesBot(toSnapshot(issue, link).body),
    };
  });
}

import { type ReviewContent, withPlace } from "../../connectors/pulls.ts";
import { UserError } from "../../core/errors.ts";
import type { ReviewComment } from "../../core/protocol/pulls-api.ts";
import { fenceFor } from "../../core/untrusted-text.ts";
import type { Tx } from "../bot.ts";
import { findByKey } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { agentLook, forPlatform } from "../outbox/say.ts";
import { type Acting, commentAsAgent } from "../routing/agent-comment.ts";

/**
 * Records an agent's review of a locked pull request as one comment, which the outbox posts.
 * An agent reviews a commit once for each request, also across retries. Gives false for a repeat.
 */
export async function postReview(
  tx: Tx,
  thread: Thread,
  acting: Acting,
  given: { commit: string; body: string; comments: ReviewComment[] },
): Promise<boolean> {
  const { redactor, connectors } = tx.bot;
  const connector = connectors.ready(thread.ref);
  const format = (markdown: string): string[] =>
    connector.format(forPlatform(tx, connector, redactor.redact(markdown)));
  const comments = given.comments.map(withSuggestion);
  const whole = [given.body, ...comments.map(withPlace)].join("\n\n");
  // Any of the line comments may end up in the summary.
  if (format(whole).length > 1) throw new UserError("This review is too long for one post. Keep to what matters most.");

  const key = `review ${acting.run.agent} ${acting.request.id} ${given.commit}`;
  const earlier = await findByKey(tx.sql, thread.ref, key);
  if (earlier?.body === redactor.redact(whole)) return false;
  if (earlier) throw new UserError('You have reviewed this commit already. Add to that with "crewline comment".');

  const review: ReviewContent = {
    commit: given.commit,
    comments: comments.map((comment) => ({
      ...comment,
      path: redactor.redact(comment.path),
      body: format(comment.body).join("\n\n"),
    })),
  };
  const post = { text: format(given.body).join("\n\n"), agent: agentLook(tx, acting.run.agent), review };
  await commentAsAgent(tx, thread, acting, whole, { key, posts: [post] });
  return true;
}

function withSuggestion({ suggestion, ...comment }: ReviewComment): ReviewContent["comments"][number] {
  if (suggestion === undefined) return comment;
  const fence = fenceFor(suggestion);
  // An empty suggestion deletes its lines.
  const lines = suggestion && `${suggestion.replace(/\r?\n$/, "")}\n`;
  return { ...comment, body: `${comment.body}\n\n${fence}suggestion\n${lines}${fence}`.trim() };
}

import { idOf } from "../../core/refs.ts";
import type { Post } from "../connector.ts";
import { BODY_COMMENT_ID } from "../events.ts";
import type { Link } from "./link.ts";
import { CHAIN_OF, CHAIN_ROOTS, type ChainRoot } from "./queries.ts";
import type { Session } from "./shapes.ts";

/** Where the answer to a comment, or to the issue itself, belongs. */
export interface Place {
  issueId: string;
  /** The comment that is answered, if it still exists. */
  commentId?: string;
  /** Linear's replies have one level, so they all go under their chain's first comment. */
  root?: ChainRoot;
  /** Crewline's agent session there. */
  session?: Session;
}

export async function findPlace(
  { thread, replyTo, kind }: Pick<Post, "thread" | "replyTo"> & Partial<Pick<Post, "kind">>,
  link: Link,
): Promise<Place> {
  const { api, login, people } = link;
  const own = (session?: Session | null): Session | undefined =>
    login.isApp && session?.appUser.id === people.viewer.id ? session : undefined;

  if (replyTo && replyTo !== BODY_COMMENT_ID) {
    const variables = { issue: idOf(thread), id: replyTo, sessions: login.isApp };
    const { issue, comments, prompts } = await api.request(CHAIN_OF, variables);
    const [comment] = comments;
    const root = comment?.parent ?? comment;
    // A mention can open its session in a new chain, which names that mention as its source.
    const spawned = issue.roots?.find(({ origin }) => origin?.sourceComment?.id === replyTo);
    const session = [comment, spawned, root, prompts?.[0]].map((holder) => own(holder?.agentSession)).find(Boolean);
    return { issueId: issue.id, commentId: comment?.id, root, session };
  }

  const { issue } = await api.request(CHAIN_ROOTS, { issue: idOf(thread) });
  const roots = issue.comments
    .filter(({ agentSession }) => own(agentSession))
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  // A notice such as "Stopped" belongs in the session that waits for one.
  const waiting =
    kind === "notice" && roots.find(({ agentSession }) => /^(pending|active)$/.test(agentSession?.status ?? ""));
  // A session that no comment started hangs under one that has no author.
  const root = waiting || roots.find(({ user }) => !user);
  return { issueId: issue.id, root, session: own(root?.agentSession) };
}

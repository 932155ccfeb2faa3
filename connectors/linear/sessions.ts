import type { Post } from "../connector.ts";
import { clientId } from "./client-id.ts";
import { ignoreDuplicate } from "./errors.ts";
import type { Link } from "./link.ts";
import { CREATE_ACTIVITY } from "./mutations.ts";
import { SESSION_STATUS } from "./queries.ts";

/** The id that stands for a status message in a session, where each edit is an activity of its own. */
export function sessionStatusId(sessionId: string, key: string): string {
  return `session:${sessionId}:${key}`;
}

export function sessionOfStatus(id: string): string | undefined {
  return /^session:([^:]+):/.exec(id)?.[1];
}

/** Without a first activity within ten seconds, Linear shows the agent as unresponsive. */
export async function acknowledgeInSession(agentSessionId: string, cause: string, { api }: Link): Promise<void> {
  const id = clientId("acknowledge", agentSessionId, cause);
  const input = { id, agentSessionId, content: { type: "thought", body: "On it." }, ephemeral: true };
  await api.request(CREATE_ACTIVITY, { input }).catch(ignoreDuplicate);
}

/** Linear opens a session for any mention, and shows the agent as unresponsive unless something follows. */
export async function explainQuotedMention(agentSessionId: string, link: Link): Promise<void> {
  const text = "A mention in a quote or in code is not taken as a request. To make one, write it here.";
  await respond(agentSessionId, clientId("quoted mention", agentSessionId), text, link);
}

/** Ends the session's turn. Linear copies the response into a comment, whose id this gives. */
export async function respond(
  agentSessionId: string,
  id: string,
  body: string,
  link: Link,
): Promise<string | undefined> {
  const input = { id, agentSessionId, content: { type: "response", body } };
  return (await link.api.request(CREATE_ACTIVITY, { input }).catch(ignoreDuplicate))?.sourceComment?.id;
}

/**
 * A status that can be stopped is a passing thought. The last one has no button: it ends a session that no
 * reply has ended, and is otherwise left out, since any activity would show the agent as working again.
 */
export async function showStatus(
  agentSessionId: string,
  id: string,
  { text, buttons }: Pick<Post, "text" | "buttons">,
  link: Link,
): Promise<void> {
  if (buttons?.length) {
    const input = { id, agentSessionId, content: { type: "thought", body: text }, ephemeral: true };
    await link.api.request(CREATE_ACTIVITY, { input }).catch(ignoreDuplicate);
    return;
  }
  const { agentSession } = await link.api.request(SESSION_STATUS, { id: agentSessionId });
  if (agentSession.status !== "complete") await respond(agentSessionId, id, text, link);
}

import { randomUUID } from "node:crypto";
import type { ThreadRef } from "../../core/refs.ts";
import type { Post } from "../connector.ts";
import { shownOrRefused } from "../file-links.ts";
import { isPermanent } from "../platform-error.ts";
import { clientId } from "./client-id.ts";
import { ignoreDuplicate } from "./errors.ts";
import { upload } from "./files.ts";
import type { Link } from "./link.ts";
import { CREATE_COMMENT, CREATE_REACTION, REOPEN_CHAIN, UPDATE_COMMENT } from "./mutations.ts";
import { findPlace, type Place } from "./places.ts";
import { POST } from "./queries.ts";
import { acknowledgeInSession, respond, sessionOfStatus, sessionStatusId, showStatus } from "./sessions.ts";

/** A post is an activity in an agent session, and a comment anywhere else. Either way, its key is its id. */
export async function sendPost(post: Post, link: Link): Promise<string> {
  const [place, ...files] = await Promise.all([
    findPlace(post, link),
    ...(post.files ?? []).map((file) => shownOrRefused(file.name, upload(file, link))),
  ]);
  const whole = { ...post, text: [post.text, ...files].join("\n\n") };
  if (post.kind !== "status") await reopen(place, link);
  if (place.session) {
    try {
      return await postInSession(place.session.id, whole, link);
    } catch (error) {
      // A session that was dismissed takes no more activities, but its issue still takes comments.
      if (!isPermanent(error)) throw error;
    }
  }
  const input = { id: post.key, issueId: place.issueId, parentId: place.root?.id, ...commentOf(whole, link) };
  await link.api.request(CREATE_COMMENT, { input }).catch(ignoreDuplicate);
  return post.key;
}

export async function findPost({ key, kind }: Post, { api, login, people }: Link): Promise<string | undefined> {
  const { comments, activities: [activity] = [] } = await api.request(POST, { id: key, sessions: login.isApp });
  if (activity)
    return kind === "status" ? sessionStatusId(activity.agentSession.id, key) : (activity.sourceComment?.id ?? key);
  // A comment that an app wrote under an agent's name may have no user.
  return comments.find(({ user }) => !user || user.id === people.viewer.id)?.id;
}

export async function editStatus(id: string, post: Post, link: Link): Promise<void> {
  const sessionId = sessionOfStatus(id);
  if (sessionId) await showStatus(sessionId, randomUUID(), { ...post, text: signed(post) }, link);
  else await link.api.request(UPDATE_COMMENT, { id, body: commentOf(post, link).body });
}

export async function acknowledge(thread: ThreadRef, commentId: string | undefined, link: Link): Promise<void> {
  const place = await findPlace({ thread, replyTo: commentId }, link);
  const { issueId, session } = place;
  if (session) {
    // After a quick answer, a late thought would show the agent as working again.
    if (session.status !== "complete") await acknowledgeInSession(session.id, commentId ?? "", link);
  } else {
    const target = place.commentId ? { commentId: place.commentId } : { issueId };
    const id = clientId("acknowledge", link.people.viewer.id, place.commentId ?? issueId);
    await link.api.request(CREATE_REACTION, { input: { id, emoji: "eyes", ...target } }).catch(ignoreDuplicate);
  }
  await reopen(place, link);
}

/** A session that gets no activity shows its agent as unresponsive. Anywhere else, silence is the right answer. */
export async function explainSilence(post: Post, link: Link): Promise<void> {
  const { session } = await findPlace(post, link);
  // With no comment to go by, an active session may be about something else.
  const waits = post.replyTo ? session?.status !== "complete" : session?.status === "pending";
  if (session && waits) await respond(session.id, post.key, post.text, link);
}

async function postInSession(sessionId: string, post: Post, link: Link): Promise<string> {
  if (post.kind !== "status")
    return (await respond(sessionId, post.key, signed(post), link)) ?? (await findPost(post, link)) ?? post.key;
  await showStatus(sessionId, post.key, { ...post, text: signed(post) }, link);
  return sessionStatusId(sessionId, post.key);
}

/** Linear folds a resolved chain away, and with it the answer. */
async function reopen({ root }: Place, { api }: Link): Promise<void> {
  if (!root?.resolvedAt) return;
  await api.request(REOPEN_CHAIN, { id: root.id }).catch((error: unknown) => {
    if (!isPermanent(error)) throw error;
  });
}

/** Only an app's comments can carry another name and picture. */
function commentOf(post: Post, { login }: Link): { body: string; createAsUser?: string; displayIconUrl?: string } {
  if (!post.agent || !login.isApp) return { body: signed(post) };
  const { name, avatar } = post.agent;
  return URL.canParse(avatar)
    ? { body: post.text, createAsUser: name, displayIconUrl: avatar }
    : { body: post.text, createAsUser: `${avatar} ${name}` };
}

function signed({ agent, text }: Post): string {
  if (!agent) return text;
  return `${URL.canParse(agent.avatar) ? "" : `${agent.avatar} `}**${agent.name}**\n\n${text}`;
}

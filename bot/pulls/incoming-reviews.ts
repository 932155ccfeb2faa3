import type { Access } from "../../connectors/connector.ts";
import type { Person, PlatformComment } from "../../connectors/events.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Bot, Tx } from "../bot.ts";
import { routeAnswer } from "../control/questions.ts";
import { settleSeen } from "../inbox/news.ts";
import { type Comment, findByExternalId } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { acknowledge } from "../outbox/say.ts";
import { dispatch, wokeAnyone } from "../routing/dispatch.ts";
import { addressingOf, routeOf } from "../routing/person-comment.ts";
import { applyComment, mirrorComment } from "../routing/platform-comment.ts";
import { beginRequest } from "../routing/requests.ts";
import type { Route, Target } from "../routing/route.ts";
import { releaseHeld } from "../routing/wake.ts";
import { pullReaderOf } from "./records.ts";

/**
 * A review arrives as one event for each of its comments, in any order. Whichever is first fetches all of them,
 * and the rest are then repeats.
 */
export async function readWholeReview(bot: Bot, thread: ThreadRef, first: PlatformComment): Promise<PlatformComment[]> {
  if ((await findByExternalId(bot.db.sql, thread, first.id))?.routed) return [first];
  const reviews = await pullReaderOf(bot, thread).reviews(thread);
  const listed = reviews.find(({ id }) => id === first.review)?.comments ?? [];
  return listed.some(({ id }) => id === first.id) ? listed : [...listed, first];
}

/** Routes a trusted person's review as a whole: whomever any of its comments would wake gets them all, in one run. */
export async function applyReview(
  tx: Tx,
  thread: Thread,
  review: PlatformComment[],
  author: Person & Access,
): Promise<void> {
  const said = review.map((posted) => ({ posted, addressing: addressingOf(tx.bot, thread, posted.body) }));
  const explicit = said.some(({ addressing }) => addressing.bot);
  const comments: Comment[] = [];
  const routes: Route[] = [];
  const askers: string[] = [];
  for (const { posted, addressing } of said) {
    if (review.length === 1 || addressing.command || addressing.note) {
      await applyComment(tx, thread, posted, author);
      continue;
    }
    const comment = await mirrorComment(tx, thread, posted, author, explicit);
    if (!comment) continue;
    comments.push(comment);
    const answer = await routeAnswer(tx, thread, comment, author, addressing);
    if (answer && wokeAnyone(answer)) askers.push(...answer.targets.map(({ agent }) => agent));
    routes.push(await routeOf(tx, thread, comment, addressing));
  }
  const [first] = comments;
  if (!first) return;

  const parts = comments.map(({ id }) => ({ cause: "review" as const, comment: id }));
  const targets = new Map<string, Target>(askers.map((agent) => [agent, { agent, squad: null, cause: "review" }]));
  for (const target of routes.flatMap((route) => route.targets))
    if (!targets.get(target.agent)?.squad) targets.set(target.agent, target);
  const route = {
    reason: targets.size > 0 ? "It is a review, which is delivered whole." : (routes[0]?.reason ?? ""),
    targets: [...targets.values()].map((target) => ({ ...target, parts })),
    blocked: [...new Map(routes.flatMap(({ blocked }) => blocked).map((one) => [one.agent, one])).values()],
  };
  const request = targets.size > 0 ? await beginRequest(tx.sql, author) : undefined;
  const routed = await dispatch(tx, thread, route, { author: author.name, comment: first.id, request });
  await tx.sql`
    update comments set routed = true, addressed = (select addressed from comments where id = ${first.id})
    where id = any(${comments.map(({ id }) => id)}::bigint[])`;
  if (wokeAnyone(routed)) acknowledge(tx, thread, first);
  settleSeen(tx, first);
  await releaseHeld(tx, thread);
}

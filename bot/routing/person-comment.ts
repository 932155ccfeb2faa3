import type { RoutedView } from "../../core/protocol/api.ts";
import { only } from "../../queue/sql.ts";
import type { Bot, Tx } from "../bot.ts";
import { routeAnswer } from "../control/questions.ts";
import { applyVerdict, readVerdict, refuseInReview } from "../control/verdicts.ts";
import { settleSeen } from "../inbox/news.ts";
import type { Comment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { acknowledge } from "../outbox/say.ts";
import { defaultAgentOf } from "../projects.ts";
import { askForIssue, wordsForIssue } from "../quick-create/ask.ts";
import { type Addressing, readAddressing } from "./addressing.ts";
import { runCommand } from "./commands.ts";
import { dispatch, wokeAnyone } from "./dispatch.ts";
import { beginRequest } from "./requests.ts";
import { type Route, route, type ThreadFacts } from "./route.ts";
import { releaseHeld } from "./wake.ts";

export interface Speaker {
  id: string;
  name: string;
  groups?: string[];
  bot?: boolean;
}

export function addressingOf(bot: Bot, thread: Pick<Thread, "ref" | "direct">, body: string): Addressing {
  const bareNames = bot.connectors.find(thread.ref)?.bareNames ?? true;
  return readAddressing(body, bot.config.current, { by: "person", direct: thread.direct, bareNames });
}

export function isExplicit({ bot, names, unknown }: Addressing): boolean {
  return bot || names.length + unknown.length > 0;
}

/** Routes a trusted person's new comment. */
export async function routePersonComment(
  tx: Tx,
  thread: Thread,
  comment: Comment,
  speaker: Speaker,
  { addressing = addressingOf(tx.bot, thread, comment.body), inReview = false } = {},
): Promise<RoutedView> {
  settleSeen(tx, comment);
  if (addressing.command) return runCommand(tx, thread, addressing.command, comment, speaker);
  const words = wordsForIssue(comment.body, thread);
  if (words !== undefined) {
    const name = addressing.names[0] ?? defaultAgentOf(tx.bot, thread);
    return askForIssue(tx, thread, comment, { speaker, words, name });
  }
  const read = readVerdict(comment.body, tx.config);
  const verdict = inReview && read?.approved ? await refuseInReview(tx, thread, comment) : read;
  const settled = verdict && (await applyVerdict(tx, thread, verdict, speaker, comment));
  if (settled && !verdict.explained) return settled.routed;
  if (settled?.asker && addressing.names.length === 0) {
    const targets = [{ ...settled.asker, cause: "reply" as const }];
    return dispatchComment(tx, thread, comment, speaker, { reason: "It explains a denial.", targets, blocked: [] });
  }
  const routed =
    (await routeAnswer(tx, thread, comment, speaker, addressing)) ??
    (await dispatchComment(tx, thread, comment, speaker, await routeOf(tx, thread, comment, addressing)));
  if (!addressing.note) await releaseHeld(tx, thread);
  return routed;
}

export async function dispatchComment(
  tx: Tx,
  thread: Thread,
  comment: Comment,
  speaker: Speaker,
  chosen: Route,
): Promise<RoutedView> {
  const request = chosen.targets.length > 0 ? await beginRequest(tx.sql, speaker) : undefined;
  const routed = await dispatch(tx, thread, chosen, { author: speaker.name, comment: comment.id, request });
  if (wokeAnyone(routed)) acknowledge(tx, thread, comment);
  return routed;
}

export async function routeOf(tx: Tx, thread: Thread, comment: Comment, addressing: Addressing): Promise<Route> {
  const facts: ThreadFacts = {
    assignee: thread.assignee,
    muted: thread.muted,
    direct: thread.direct,
    defaultAgent: defaultAgentOf(tx.bot, thread),
    ...(addressing.names.length === 0 && (await conversationFacts(tx, thread, comment))),
  };
  return route(addressing, facts, tx.config);
}

async function conversationFacts(tx: Tx, thread: Thread, comment: Comment): Promise<Partial<ThreadFacts>> {
  const inChat = thread.kind === "chat" || thread.direct;
  // A notice about a run stands for that run's agent; any other notice is no one to reply to.
  const { parent, last } = only(
    await tx.sql<{ parent: ThreadFacts["parent"] | null; last: string | null }>`
      select (
        select jsonb_build_object('byAgent', comments.run is not null,
          'name', coalesce(runs.squad, runs.agent, comments.addressed))
        from comments left join runs on runs.id = comments.run
        where comments.id = ${comment.reply_to} and (author_kind <> 'system' or comments.run is not null)
      ) as parent, (
        select addressed from comments
        where ${inChat} and thread = ${thread.ref} and author_id = ${comment.author_id} and addressed is not null
        order by id desc limit 1
      ) as last`,
  );
  return { parent: parent ?? undefined, lastAddressed: last };
}

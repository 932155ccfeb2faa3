import type { Config } from "../../core/config/schema.ts";
import { BOT_MENTION } from "../../core/mention-links.ts";
import type { RoutedView } from "../../core/protocol/api.ts";
import type { Run } from "../../queue/rows.ts";
import type { Tx } from "../bot.ts";
import type { Comment } from "../mirror/comments.ts";
import type { Thread } from "../mirror/threads.ts";
import { code, own, resolveName } from "../names.ts";
import { notice } from "../outbox/say.ts";
import { isAllowed } from "../people.ts";
import { recordDecision } from "../routing/dispatch.ts";
import type { Speaker } from "../routing/person-comment.ts";
import { type Approval, settleApproval } from "./approvals.ts";

/** A person's answer to an approval. */
export interface Verdict {
  approved: boolean;
  number?: number;
  /** Set when it is addressed to an agent or a squad. */
  name?: string;
  /** Whether more follows, which is meant for the agent. */
  explained: boolean;
}

interface Applied {
  routed: RoutedView;
  /** Who had asked for the approval, if this settled it. */
  asker?: Pick<Run, "agent" | "squad">;
}

/** `asking` is its notice in the thread that is answered in. */
type Candidate = Approval & Pick<Run, "agent" | "squad"> & { asking: number };

const VERDICT =
  /^[\s,:]*(?:@crewline[\s,:]*)?(?:@([\w-]+)[\s,:]+|([\w-]+)[,:]\s*)??[/`*]*(approved?|deny|denied)(?:\s*#?(\d{1,9}))?[`*]*(?:[\s.!]*$|[ \t]*([,:;.\n]))/i;
/** For this long, a second `approve` is taken for a late answer rather than for a new request. */
const LATE_ANSWER_MS = 10 * 60_000;

/** A denial may go on to say why. An approval may not: "approve, but only on staging" is no approval. */
export function readVerdict(text: string, config: Config): Verdict | undefined {
  const [, mentioned, typed = mentioned, word, number, more] =
    VERDICT.exec(text.replace(BOT_MENTION, "").slice(0, 200)) ?? [];
  const approved = /^a/i.test(word ?? "");
  const explained = more !== undefined || text.length > 200;
  const name = typed && resolveName(config, typed);
  if (!word || (approved && explained) || (typed && !name)) return undefined;
  return { approved, name, number: number ? Number(number) : undefined, explained };
}

/** Applies a trusted person's comment or click. Gives nothing if there is no approval that it could be about. */
export async function applyVerdict(
  tx: Tx,
  thread: Thread,
  verdict: Verdict,
  speaker: Speaker,
  comment?: Comment,
): Promise<Applied | undefined> {
  const [approval, ...others] = await candidates(tx, thread, verdict, comment);
  if (!approval) return undefined;
  const answer = async (text: string, reason: string): Promise<RoutedView> => {
    await notice(tx, thread, text, { replyTo: comment?.id ?? approval.asking, run: approval.run });
    return recordDecision(tx, thread, { author: speaker.name, comment: comment?.id }, reason);
  };
  const refuse = async (text: string): Promise<Applied> => ({
    routed: await answer(text, `It settles no approval. ${text}`),
  });
  if (approval.state !== "waiting") return refuse(`Approval ${approval.number} ${outcomeOf(approval)}.`);

  const agent = own(tx.config.agents, approval.agent);
  if (!agent || speaker.bot || !isAllowed(tx.config, agent, { ...speaker, groups: speaker.groups ?? [] })) {
    return refuse(`${code(speaker.name)} cannot answer for ${code(approval.agent)}: only people who may use it can.`);
  }
  // Some platforms give whole seconds.
  const isOlder = comment && comment.created_at.getTime() + 1000 < approval.created_at.getTime();
  if (verdict.number === undefined && (others.length > 0 || isOlder)) {
    const word = verdict.approved ? "approve" : "deny";
    const choices = [approval, ...others].toReversed().map(({ number }) => code(`${word} ${number}`));
    return refuse(`Say which approval you mean: ${choices.join(" or ")}.`);
  }
  const settled = { ...approval, state: verdict.approved ? "approved" : "denied", answered_by: speaker.name } as const;
  await settleApproval(tx, approval, settled.state, speaker.name);
  const routed = await answer(`Approval ${approval.number} ${outcomeOf(settled)}.`, "It answers an approval.");
  // Whoever waits on this answer follows the work that it lets go on.
  const [wake] = await tx.sql<{ request: string }>`
    select request from wakes where run = ${approval.run} and state = 'delivered' order by id desc limit 1`;
  return {
    routed: { ...routed, request: wake?.request ?? null },
    asker: { agent: approval.agent, squad: approval.squad },
  };
}

/** "Approved" in a review is about the code. Its author may have meant a waiting command, so is told. */
export async function refuseInReview(tx: Tx, thread: Thread, comment: Comment): Promise<undefined> {
  const [newest] = await candidates(tx, thread, {});
  if (newest?.state !== "waiting") return;
  const text = `A review approves no command. For that, write ${code(`approve ${newest.number}`)} as a plain comment on the pull request.`;
  await notice(tx, thread, text, { replyTo: comment.id });
}

/** The one that it names or replies to, else those that wait, else one that has just been settled. Newest first. */
async function candidates(
  tx: Tx,
  thread: Thread,
  { number, name }: Partial<Verdict>,
  comment?: Comment,
): Promise<Candidate[]> {
  const all = await tx.sql<Candidate>`
    select approvals.*, agent, squad, case approvals.thread when ${thread.ref} then comment else report_comment end as asking
    from approvals join runs on runs.id = approvals.run
    where (approvals.thread = ${thread.ref} or (report_thread = ${thread.ref} and report_comment is not null))
      and coalesce(${name}, agent) in (agent, squad) order by number desc`;
  if (number !== undefined) return all.filter((approval) => approval.number === number);
  const repliedTo = all.filter((approval) => approval.asking === comment?.reply_to);
  const waiting = all.filter(({ state }) => state === "waiting");
  if (repliedTo.length > 0 || waiting.length > 0) return repliedTo.length > 0 ? repliedTo : waiting;
  const asked = await tx.sql`select from wakes where thread = ${thread.ref} and state = 'asked'`;
  const isRecent = ({ settled_at }: Approval): boolean => Date.now() - Number(settled_at) < LATE_ANSWER_MS;
  return asked.length > 0 ? [] : all.filter(isRecent);
}

function outcomeOf({ state, answered_by }: Approval): string {
  if (state === "expired") return "was denied, since nobody answered in time";
  if (state === "lapsed") return "ended with its run";
  return `was ${state === "approved" ? "given" : "denied"} by ${code(answered_by ?? "")}`;
}

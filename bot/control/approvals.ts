import prettyMilliseconds from "pretty-ms";
import type { Post } from "../../connectors/connector.ts";
import { mentionLink } from "../../core/mention-links.ts";
import { type ApprovalRequest, LONGEST_APPROVAL_INPUT, type RunNews } from "../../core/protocol/control.ts";
import type { ThreadRef } from "../../core/refs.ts";
import { fenceFor } from "../../core/untrusted-text.ts";
import { lockQueueKey } from "../../queue/enqueue.ts";
import type { Run } from "../../queue/rows.ts";
import { only, type Sql } from "../../queue/sql.ts";
import { stillActing } from "../api/caller.ts";
import { noticeWait, unwatchedFiring } from "../autopilots/waits.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { addInboxItem, settleInboxItem } from "../inbox/items.ts";
import type { Comment } from "../mirror/comments.ts";
import { lockThread } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice, removeButtons } from "../outbox/say.ts";

/** `migrations/` says what each column means. */
export interface Approval {
  id: string;
  thread: ThreadRef;
  number: number;
  run: string;
  comment: number;
  report_thread: string | null;
  report_comment: number | null;
  state: "waiting" | "approved" | "denied" | "expired" | "lapsed";
  answered_by: string | null;
  created_at: Date;
  settled_at: Date | null;
}

/** Asks the run's thread whether its agent may use a tool. A repeated request changes nothing. */
export async function requestApproval(tx: Tx, run: Run, { id, tool, input, reason }: ApprovalRequest): Promise<void> {
  const thread = await lockThread(tx, run.thread);
  const { request, replyTo } = await stillActing(tx, run);
  // Its number must mean one approval wherever it is asked.
  const firing = await unwatchedFiring(tx, run);
  const reportPlaces = [firing?.report, firing?.config.report_to].flatMap((place) => place ?? []);
  for (const place of reportPlaces) lockQueueKey(tx, place);
  const places = [thread.ref, ...reportPlaces];
  const { number, known } = only(
    await tx.sql<{ number: number; known: boolean | null }>`
      select coalesce(max(number), 0) + 1 as number, bool_or(id = ${id}) as known from approvals
      where thread = any(${places}::text[]) or report_thread = any(${places}::text[])`,
  );
  if (known) return;

  const { originator } = request;
  const wish = `${code(run.agent)} wants to use ${code(tool)}`;
  const limit = tx.config.limits.approval;
  const isShown = input.length <= LONGEST_APPROVAL_INPUT;
  const text = isShown
    ? [
        `${mentionLink("member", originator.id, originator.name)}, ${wish}, and ${reason}:`,
        codeBlock(input),
        `Reply \`approve ${number}\` or \`deny ${number}\`. With no answer in ${prettyMilliseconds(limit)}, it is denied.`,
      ].join("\n\n")
    : `${wish}, and ${reason}. It is denied, because its input is too long to show.`;
  const buttons = isShown ? buttonsFor(number) : undefined;
  const asking = await noticeWait(tx, run, text, { key: `approval ${id}`, replyTo, run: run.id, buttons });
  const approval = only(
    await tx.sql<Approval>`
      insert into approvals (id, thread, number, run, comment, report_thread, expires_at)
      values (${id}, ${thread.ref}, ${number}, ${run.id}, ${asking.id}, ${reportPlaces[0]},
        now() + make_interval(secs => ${limit / 1000}))
      returning *`,
  );
  if (!isShown) return void (await settleApproval(tx, approval, "denied", "Crewline"));
  await showWaiting(tx, approval);
  const item = { person: originator.id, text: `${wish}.`, key: inboxKey(approval), request: request.id };
  await addInboxItem(tx, thread, { ...item, kind: "approval", pinged: true });
}

/** If a notice asks for an approval, lets it be answered at that notice's copy in a report, and gives the copy's buttons. */
export async function askAlsoAt(tx: Tx, asking: Comment, copy: Comment): Promise<Post["buttons"]> {
  const [approval] = await tx.sql<Approval>`
    update approvals set report_thread = ${copy.thread}, report_comment = ${copy.id}
    where thread = ${asking.thread} and comment = ${asking.id} returning *`;
  return approval?.state === "waiting" ? buttonsFor(approval.number) : undefined;
}

/** Gives whether it was still waiting: the first answer counts. */
export async function settleApproval(
  tx: Tx,
  approval: Approval,
  state: Exclude<Approval["state"], "waiting">,
  by?: string,
): Promise<boolean> {
  const [settled] = await tx.sql<Approval>`
    update approvals set state = ${state}, answered_by = ${by}, settled_at = now()
    where id = ${approval.id} and state = 'waiting' returning *`;
  if (!settled) return false;
  await showWaiting(tx, approval);
  for (const { ref, comment } of askedAt(settled)) await removeButtons(tx, ref, comment);
  await settleInboxItem(tx, inboxKey(approval));
  tx.signal("attend", approval.run);
  return true;
}

export async function lapseApprovals(tx: Tx, run: Run): Promise<void> {
  const waiting = await tx.sql<Approval>`select * from approvals where run = ${run.id} and state = 'waiting'`;
  for (const approval of waiting) await settleApproval(tx, approval, "lapsed");
}

/** Silence denies. */
export async function expireApprovals(bot: Bot): Promise<void> {
  const due = await bot.db.sql<Approval & { queue_key: string }>`
    select approvals.*, queue_key from approvals join runs on runs.id = approvals.run
    where approvals.state = 'waiting' and expires_at <= now()`;
  for (const approval of due) {
    await inTransaction(bot, async (tx) => {
      lockQueueKey(tx, approval.queue_key);
      if (!(await settleApproval(tx, approval, "expired"))) return;
      const text = `Nobody answered approval ${approval.number} in time, so it is denied.`;
      for (const place of askedAt(approval))
        await notice(tx, place, text, { replyTo: place.comment, run: approval.run });
    });
  }
}

export function approvalAnswers(sql: Sql, run: string): Promise<RunNews["answers"]> {
  return sql`select id, state = 'approved' as approved from approvals where run = ${run} and state <> 'waiting'`;
}

async function showWaiting(tx: Tx, { run, thread }: Approval): Promise<void> {
  await tx.sql`
    update runs set review_at = now(), waiting = (
      select 'Waiting for approval ' || string_agg(number::text, ', ' order by number) || '.'
      from approvals where run = ${run} and state = 'waiting')
    where id = ${run}`;
  tx.signal("thread", thread);
}

function askedAt({ thread, comment, report_thread, report_comment }: Approval): { ref: ThreadRef; comment: number }[] {
  const carried = report_thread && report_comment ? [{ ref: report_thread, comment: report_comment }] : [];
  return [{ ref: thread, comment }, ...carried];
}

function buttonsFor(number: number): Post["buttons"] {
  return ["Approve", "Deny"].map((label) => ({ label, action: `${label.toLowerCase()} ${number}` }));
}

function inboxKey({ id }: Approval): string {
  return `approval ${id}`;
}

/** Shows every character: none can close the block, hide, or reorder what a person reads. */
function codeBlock(text: string): string {
  const visible = text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  const fence = fenceFor(visible);
  return `${fence}\n${visible}\n${fence}`;
}

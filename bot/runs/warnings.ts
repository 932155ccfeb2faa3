import { createHash } from "node:crypto";
import { fenceFor } from "../../core/untrusted-text.ts";
import type { Run } from "../../queue/rows.ts";
import { only } from "../../queue/sql.ts";
import type { Tx } from "../bot.ts";
import { code } from "../names.ts";
import { notice } from "../outbox/say.ts";

const LONGEST = 1500;

/** Tells the thread what a run had to do without. A request hears each thing once, however many runs meet it. */
export async function tellWarnings(tx: Tx, run: Run, warnings: string[]): Promise<void> {
  const { comment: replyTo } = only(
    await tx.sql<{ comment: number | null }>`
      select max(comment) as comment from wakes where run = ${run.id} and thread = ${run.thread}`,
  );
  for (const warning of warnings) {
    const key = `warning ${run.request ?? run.id} ${createHash("sha256").update(warning).digest("hex").slice(0, 16)}`;
    const text = warning.slice(0, LONGEST).toWellFormed();
    const fence = fenceFor(text);
    const said = `${code(run.agent)} went ahead despite this:\n\n${fence}\n${text}\n${fence}`;
    await notice(tx, { ref: run.thread }, said, { replyTo, run: run.id, key });
  }
}

import { PlatformError } from "../../connectors/platform-error.ts";
import { UserError } from "../../core/errors.ts";
import type { botMethods, Host } from "../../core/protocol/methods.ts";
import type { Handlers } from "../../core/protocol/peer.ts";
import { json } from "../../queue/sql.ts";
import type { RunApi } from "../api/app.ts";
import { inBatches } from "../batches.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { approvalAnswers, requestApproval } from "../control/approvals.ts";
import { steersOf } from "../control/steering.ts";
import { inOrderByKey } from "../in-order.ts";
import { recordPush } from "../pulls/pushes.ts";
import { type Completion, completeRuns } from "../runs/complete.ts";
import { lendCredential } from "../runs/credentials.ts";
import { failRun } from "../runs/fail.ts";
import { activeRun, findRun } from "../runs/find.ts";
import { type EventReport, recordEvents, recordUpdates, type UpdateReport } from "../runs/progress.ts";
import { tellWarnings } from "../runs/warnings.ts";

type RunHandlers = Omit<Handlers<typeof botMethods>, "hello" | "heartbeat" | "claim">;

/** What a daemon reports and asks about its runs. A host can touch only its own. */
export function runHandlers(
  bot: Bot,
  host: () => Host,
  runApi: RunApi,
  onFinished: (run: string) => void,
): RunHandlers {
  const { sql } = bot.db;
  const byRun = inOrderByKey();
  const storeUpdate = inBatches<UpdateReport>((updates) => recordUpdates(bot, updates));
  const storeEvents = inBatches<EventReport>((reports) => recordEvents(bot, reports));
  const complete = inBatches<Completion>((completions) => completeRuns(bot, completions));

  /** Reports about one run are stored in the order sent. */
  const inOrder = (run: string, store: () => Promise<unknown>): Promise<null> => byRun(run, store).then(() => null);

  return {
    "run.update": (update) => inOrder(update.run, () => storeUpdate({ ...update, host: host().id })),
    "run.events": (report) => inOrder(report.run, () => storeEvents({ ...report, host: host().id })),
    "run.finish": ({ run: id, outcome }) =>
      inOrder(id, async () => {
        onFinished(id);
        const { warnings } = outcome;
        const warned = warnings && (await findRun(sql, id));
        if (warned?.host === host().id && !warned.ended_at)
          await inTransaction(bot, (tx) => tellWarnings(tx, warned, warnings ?? []));
        if (outcome.state === "completed") return complete({ ...outcome, run: id, host: host().id });
        const run = await findRun(sql, id);
        if (run?.host === host().id)
          await inTransaction(bot, (tx) => failRun(tx, run, outcome.failure, outcome.resumed));
      }),
    "run.approval": ({ run: id, ...request }) =>
      inOrder(id, async () => {
        const run = await activeRun(sql, id, host().id);
        await inTransaction(bot, (tx) => requestApproval(tx, run, request));
      }),
    async "run.attend"({ run }) {
      await activeRun(sql, run, host().id);
      return { steers: await steersOf(sql, run), answers: await approvalAnswers(sql, run) };
    },
    "run.pushed": (push) => inOrder(push.run, () => recordPush(bot, host().id, push)),
    "run.api": async ({ run, ...request }) => runApi(run, host().id, request),
    "repo.credential": ({ repo, access, run }) => askPlatform(() => lendCredential(bot, host().id, repo, access, run)),
    async "file.get"({ run, url }) {
      const { thread } = await activeRun(sql, run, host().id);
      const listed = await sql`
        select where exists (select from threads where ref = ${thread} and files @> ${json([{ url }])}::jsonb)
          or exists (select from comments where thread = ${thread} and files @> ${json([{ url }])}::jsonb)`;
      const bytes = listed.length > 0 && (await askPlatform(async () => bot.connectors.ready(thread).download?.(url)));
      if (!bytes) throw new UserError("That file is not in the run's thread.");
      return { base64: Buffer.from(bytes).toString("base64") };
    },
    async "skill.get"({ hash }) {
      host();
      const bundle = await bot.skills.bundle(hash);
      if (!bundle) throw new UserError("The bot no longer has this version of the skill. Send the request again.");
      return { bundle };
    },
    async "environments.lookup"({ ids }) {
      const used = await sql<{ id: string; closed_at: Date | null }>`
        select environment as id, case when bool_and(closed_at is not null) then max(closed_at) end as closed_at
        from pairs join threads using (queue_key)
        where host = ${host().id} and environment = any(${ids}::text[]) group by environment`;
      return used.map(({ id, closed_at }) => ({ id, closedAt: closed_at?.getTime() }));
    },
  };
}

/** A platform's failure is the run's to know, not a reason for the daemon to ask again and again. */
async function askPlatform<Result>(ask: () => Promise<Result>): Promise<Result> {
  try {
    return await ask();
  } catch (error) {
    throw error instanceof PlatformError ? new UserError(error.message) : error;
  }
}

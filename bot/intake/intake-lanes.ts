import type { ConnectorEvent } from "../../connectors/events.ts";
import { isPermanent, PlatformError } from "../../connectors/platform-error.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { DatabaseOutage } from "../../queue/outage.ts";
import { type Bot, inTransaction, type Tx } from "../bot.ts";
import { backoffSeconds, type LaneWork } from "../lanes.ts";
import { lockThreadIfAny, type Thread } from "../mirror/threads.ts";
import { notice } from "../outbox/say.ts";
import { applyEvent } from "./apply-event.ts";
import { prepareEvent } from "./prepare-event.ts";

/** An event that Crewline itself keeps failing on must not block its thread for ever. */
const MAX_OWN_FAILURES = 8;

interface Waiting {
  id: number;
  event: ConnectorEvent;
  attempts: number;
  due: boolean;
  last: boolean;
}

/** Handles each thread's stored events in order: platform calls first, then one transaction. */
export function intakeWork(bot: () => Bot): LaneWork {
  return {
    async step(thread) {
      const [head] = await bot().db.sql<Waiting>`
        select id, event, attempts, not_before <= now() as due, lead(id) over (order by id) is null as last
        from intake where thread = ${thread} and event is not null order by id limit 1`;
      if (!head?.due) return false;
      try {
        const prepared = await prepareEvent(bot(), head.event);
        await settle(bot(), head, async (tx, stored) => prepared && applyEvent(tx, stored, prepared));
      } catch (error) {
        return handleFailure(bot(), head, error);
      }
      return !head.last;
    },
    findDue: () =>
      bot().db.sql<{
        lane: string;
      }>`select distinct thread as lane from intake where event is not null and not_before <= now()`,
  };
}

/** Does `work` and marks the event handled, unless another bot got there first. */
function settle(bot: Bot, { id, event }: Waiting, work: (tx: Tx, stored?: Thread) => Promise<unknown>): Promise<void> {
  return inTransaction(bot, async (tx) => {
    const [stored, mine] = await Promise.all([
      lockThreadIfAny(tx, event.thread),
      tx.sql`update intake set event = null where id = ${id} and event is not null returning id`,
    ]);
    if (mine.length > 0) await work(tx, stored);
  });
}

async function handleFailure(bot: Bot, head: Waiting, error: unknown): Promise<boolean> {
  const { thread } = head.event;
  const outside = error instanceof PlatformError || error instanceof UserError || error instanceof DatabaseOutage;
  if (isPermanent(error) || (!outside && head.attempts >= MAX_OWN_FAILURES)) {
    bot.log.error({ err: error, thread }, "gave up on an event");
    await settle(bot, head, async (tx, stored) => {
      if (!stored?.involved || head.event.type === "pull_changed") return;
      await notice(
        tx,
        stored,
        `Crewline could not handle the last change here, so please repeat it: ${messageOf(error)}`,
      );
    });
    return true;
  }
  bot.log.warn(
    { thread, ...(!outside && { err: error }) },
    `An event waits and will be tried again: ${messageOf(error)}`,
  );
  const retryAfterMs = error instanceof PlatformError ? (error.retryAfterMs ?? 0) : 0;
  const seconds = Math.max(backoffSeconds(head.attempts + 1), retryAfterMs / 1000);
  await bot.db.sql`
    update intake set attempts = attempts + 1, not_before = now() + make_interval(secs => ${seconds}) where id = ${head.id}`;
  return false;
}

/** Keys outlast any platform's redeliveries and any sweep's overlap. */
export async function pruneIntake(bot: Bot): Promise<void> {
  await bot.db.sql`delete from intake where event is null and (key is null or received_at < now() - interval '7 days')`;
}

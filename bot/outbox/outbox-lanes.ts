import { type Connector, type Post, REQUEST_TIMEOUT_MS } from "../../connectors/connector.ts";
import { isPermanent, PlatformError } from "../../connectors/platform-error.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Sql } from "../../queue/sql.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { backoffSeconds, type LaneWork } from "../lanes.ts";
import { lockThreadIfAny } from "../mirror/threads.ts";
import { code } from "../names.ts";
import { notice, type PostContent } from "./say.ts";

const RENEW_MS = 1000;
/** A dead bot's request may still land until it times out, so its post is left alone for that long. */
const LEASE_SECONDS = (REQUEST_TIMEOUT_MS + RENEW_MS) / 1000;

interface Leased {
  id: number;
  key: string;
  thread: ThreadRef;
  kind: Post["kind"] | "reaction";
  content: PostContent;
  comment: number | null;
  reply_to: number | null;
  run: string | null;
  revision: number;
  attempts: number;
  unsure: number;
  external_id: string | null;
  created_at: Date;
  /** The platform's id of the comment that it answers. */
  target: string | null;
}

/** Sends each lane's posts in order, exactly once. Any bot may send any post: a lease keeps the others off it. */
export function outboxWork(bot: () => Bot): LaneWork {
  return {
    async step(lane) {
      const { sql } = bot().db;
      const askedAt = Date.now();
      const [post] = await sql<Leased>`
        update posts set attempts = attempts + 1, unsure = unsure + 1,
          not_before = now() + make_interval(secs => ${LEASE_SECONDS})
        where id = (select id from posts where lane = ${lane} and state = 'pending' order by id limit 1)
          and state = 'pending' and not_before <= now()
          -- A status lets its thread's replies go first.
          and not (kind = 'status' and exists (select from posts ahead where ahead.lane = posts.thread and ahead.state = 'pending'))
        returning *, (select external_id from comments where comments.id = posts.reply_to and not deleted) as target`;
      if (!post) return false;
      const lease = keepLease(sql, post, askedAt);
      const began = Date.now();
      const outcome = await send(bot(), post, lease.confirm).then(
        (id) => ({ id }),
        (error: unknown) => ({ error }),
      );
      lease.end();
      if ("error" in outcome) return recordFailure(bot(), post, outcome.error, Date.now() - began);
      await recordSent(bot(), post, outcome.id);
      return true;
    },
    findDue: () =>
      bot().db.sql<{ lane: string }>`
        select lane from (select distinct on (lane) lane, not_before from posts where state = 'pending' order by lane, id) heads
        where not_before <= now()`,
  };
}

/** Renews a lease until it is ended. `confirm` fails unless enough of it is left for one request. */
function keepLease(sql: Sql, post: Leased, since: number): { confirm(): Promise<void>; end(): void } {
  let renewedAt = since;
  async function renew(): Promise<void> {
    const askedAt = Date.now();
    const held = await sql`
      update posts set not_before = now() + make_interval(secs => ${LEASE_SECONDS})
      where id = ${post.id} and attempts = ${post.attempts} and state = 'pending' returning id`;
    if (held.length === 0) throw new Error("Another bot has taken it over.");
    renewedAt = askedAt;
  }
  const timer = setInterval(() => renew().catch(() => {}), RENEW_MS);
  return {
    confirm: async () => (Date.now() - renewedAt > RENEW_MS ? renew() : undefined),
    end: () => clearInterval(timer),
  };
}

async function send(bot: Bot, leased: Leased, confirmLease: () => Promise<void>): Promise<string | undefined> {
  const connector: Connector = bot.connectors.ready(leased.thread);
  const { key, thread, kind, content, target } = leased;
  if (kind === "reaction" && !content.text) return void (await connector.acknowledge(thread, target ?? undefined));
  const post: Post = {
    ...content,
    key,
    thread,
    kind: kind === "reaction" ? "notice" : kind,
    replyTo: target ?? undefined,
    createdAt: leased.created_at.toISOString(),
  };
  if (kind === "reaction") return void (await connector.explainSilence?.(post));
  const existing = leased.external_id ?? (leased.unsure > 1 ? await connector.findPost(post) : undefined);
  await confirmLease();
  if (!existing) return connector.post(post);
  if (kind === "status" || leased.revision > 1) await connector.status?.edit(existing, post);
  return existing;
}

async function recordSent(bot: Bot, post: Leased, externalId?: string): Promise<void> {
  const pause = post.kind === "status" ? (bot.connectors.find(post.thread)?.status?.minEditIntervalMs ?? 0) / 1000 : 0;
  await bot.db.sql`
    with known as (
      update comments set external_id = ${externalId} where id = ${post.comment} and external_id is null
        and not exists (select from comments where thread = ${post.thread} and external_id = ${externalId})
    )
    update posts set state = case revision when ${post.revision} then 'sent' else 'pending' end,
      external_id = ${externalId}, unsure = 0, attempts = 0, error = null, content = content - 'files',
      not_before = now() + make_interval(secs => case when content -> 'buttons' is null then 0 else ${pause}::float8 end)
    where id = ${post.id}`;
}

/** Gives whether the lane can go on. */
async function recordFailure(bot: Bot, post: Leased, error: unknown, tookMs: number): Promise<boolean> {
  const message = bot.redactor.redact(messageOf(error));
  const refused = isPermanent(error);
  bot.log.warn(
    { run: post.run ?? undefined, thread: post.thread, kind: post.kind },
    `A post ${refused ? "was refused" : "will be tried again"}: ${message}`,
  );
  if (refused && post.kind === "reply") await tellOfRefusal(bot, post, message);
  const platformError = error instanceof PlatformError ? error : undefined;
  const surelyUnsent =
    error instanceof UserError || platformError?.kind === "auth" || platformError?.kind === "rate_limited";
  // A request that was given up on may still be stored, so it is looked for only after as long again.
  const settling = surelyUnsent ? 0 : Math.min(tookMs, REQUEST_TIMEOUT_MS);
  const seconds = Math.max(backoffSeconds(post.attempts), (platformError?.retryAfterMs ?? settling) / 1000);
  await bot.db.sql`
    update posts set state = ${refused ? "refused" : "pending"}, error = ${message},
      unsure = unsure - ${surelyUnsent ? 1 : 0}, not_before = now() + make_interval(secs => ${seconds})
    where id = ${post.id} and attempts = ${post.attempts}`;
  return refused;
}

/** A filter such as Discord's AutoMod can refuse a reply for its words, and still let this through. */
function tellOfRefusal(bot: Bot, { thread, comment, reply_to: replyTo }: Leased, reason: string): Promise<void> {
  const text = `A reply, or a part of it, could not be posted. ${reason}\n\n${code(`crewline thread show '${thread}'`)} prints it.`;
  return inTransaction(bot, async (tx) => {
    await lockThreadIfAny(tx, thread);
    await notice(tx, { ref: thread }, text, { replyTo, key: `refused ${comment}` });
  });
}

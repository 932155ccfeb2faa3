import type { ConnectorContext } from "../connectors/connector.ts";
import type { Platform } from "../core/refs.ts";
import { only } from "../queue/sql.ts";
import type { Bot } from "./bot.ts";
import { inOrderByKey } from "./in-order.ts";
import { receiveEvent } from "./intake/receive.ts";
import { watchedPulls } from "./pulls/records.ts";

export async function connectorContext(
  bot: Bot,
  platform: Platform,
  env: ConnectorContext["env"],
): Promise<ConnectorContext> {
  const { sql } = bot.db;
  const firstStart = only(
    await sql<{ value: string }>`
      insert into cursors values (${`first start of ${platform}`}, ${new Date().toISOString()})
      on conflict (key) do update set value = cursors.value returning value`,
  );
  const byThread = inOrderByKey();
  return {
    env,
    log: bot.log.child({ platform }),
    // On separate connections, messages that arrive together would overtake each other.
    emit: (event) => byThread(event.thread, () => receiveEvent(bot, event)),
    cursors: {
      async get(key) {
        const [cursor] = await sql<{ value: string }>`select value from cursors where key = ${`${platform} ${key}`}`;
        return cursor?.value;
      },
      async set(key, value) {
        await sql`
          insert into cursors values (${`${platform} ${key}`}, ${value}) on conflict (key) do update set value = ${value}`;
      },
    },
    firstStartedAt: firstStart.value,
    async knownThreads() {
      const threads = await sql<{ ref: string; source: string; active_at: Date }>`
        select ref, source, active_at from threads
        where involved and starts_with(ref, ${`${platform}:`}) order by active_at desc`;
      return threads.map(({ ref, source, active_at }) => ({ ref, source, activeAt: active_at.toISOString() }));
    },
    watchedPulls: (source) => watchedPulls(sql, source),
    // Tokens that are renewed every hour have a shape that is masked anyway, and would otherwise pile up.
    addSecret: (secret) => bot.redactor.add(bot.redactor.redact(secret) === secret ? [secret] : []),
  };
}

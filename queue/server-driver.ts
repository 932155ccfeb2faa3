import { setTimeout as delay } from "node:timers/promises";
import pg from "pg";
import { messageOf, UserError } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import { BEGIN, type Driver, type Duty, type Execute, sessionSettings } from "./driver.ts";
import { DatabaseOutage, rethrowOutage } from "./outage.ts";

const QUERY_TIMEOUT_MS = 30_000;
const SCRIPT_TIMEOUT_MS = 24 * 3_600_000;
const POOL_SIZE = 6;
const LEADER_CHECK_MS = 1000;

export async function openServerDriver(connectionString: string, schema: string, log: Logger): Promise<Driver> {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const connection = { connectionString, connectionTimeoutMillis: 10_000, query_timeout: QUERY_TIMEOUT_MS };
  const openPool = (): pg.Pool =>
    new pg.Pool({
      ...connection,
      types,
      pipeline: true,
      max: POOL_SIZE,
      // A connection keeps its prepared statements, so a mention after a quiet hour should find one open.
      min: 2,
      onConnect: async (client) => {
        client.on("error", (error) => log.debug({ err: error }, "a database connection was lost"));
        // The timeout frees the locks of a bot whose machine has vanished.
        await client.query(`${sessionSettings(schema)}; set idle_in_transaction_session_timeout = ${QUERY_TIMEOUT_MS}`);
      },
    }).on("error", (error) => log.warn(`The database connection was lost: ${error.message}`));
  // Apart, so that the chores' lone statements do not shuffle a mention onto a connection that has prepared nothing.
  const [pool, transactionPool] = [openPool(), openPool()];
  try {
    await pool.query("select 1");
  } catch (error) {
    await pool.end();
    const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    throw new UserError(
      `Cannot use the database: ${cause}. Check DATABASE_URL, or set CREWLINE_DATABASE_URL=embedded.`,
    );
  }

  const statementNames = new Map<string, string>();
  const prepared =
    (client: pg.Pool | pg.PoolClient): Execute =>
    (text, values) => {
      if (!statementNames.has(text)) statementNames.set(text, `s${statementNames.size}`);
      return client.query({ name: statementNames.get(text), text, values }).catch(rethrowOutage);
    };

  return {
    execute: prepared(pool),
    async transaction(work) {
      const client = await transactionPool.connect().catch(rethrowOutage);
      let broken = false;
      try {
        // It fails only with the connection, and then so does all that was sent behind it.
        client.query(BEGIN).catch(() => {});
        const result = await work(prepared(client), (text) =>
          client.query({ text, query_timeout: SCRIPT_TIMEOUT_MS } as pg.QueryConfig).catch(rethrowOutage),
        );
        await client.query("commit").catch(rethrowOutage);
        return result;
      } catch (error) {
        // A rollback would wait behind the statement that got no answer.
        broken = error instanceof DatabaseOutage || !(await client.query("rollback").catch(() => false));
        throw error;
      } finally {
        client.release(broken);
      }
    },
    bossOptions: { connectionString, max: 2 },
    shared: true,
    async lead(duty, signal) {
      while (!signal.aborted) {
        await leadOnce(new pg.Client({ ...connection, query_timeout: 10_000 }), schema, duty, signal).catch((error) => {
          if (!signal.aborted) log.debug({ err: error }, "lost the connection that decides which bot listens");
        });
        await delay(LEADER_CHECK_MS, undefined, { signal }).catch(() => {});
      }
    },
    close: async () => void (await Promise.all([pool.end(), transactionPool.end()])),
  };
}

/** Waits for the leader's lock, then does the duty for as long as the connection that holds the lock lives. */
async function leadOnce(client: pg.Client, schema: string, duty: Duty, signal: AbortSignal): Promise<void> {
  const term = new AbortController();
  client.on("error", () => term.abort());
  let serving: Promise<void> | undefined;
  try {
    await client.connect();
    await client.query("set idle_session_timeout = '20s'");
    for (;;) {
      const { rows } = await client.query("select $1 or pg_try_advisory_lock(hashtextextended($2, 0)) as leads", [
        serving !== undefined,
        `${schema} leader`,
      ]);
      if (rows[0].leads) serving ??= duty.perform(term.signal);
      else duty.onStandby();
      await delay(LEADER_CHECK_MS, undefined, { signal });
    }
  } finally {
    term.abort();
    await serving;
    await client.end();
  }
}

import { randomUUID } from "node:crypto";
import pg from "pg";
import { pino } from "pino";
import { claimRuns } from "../queue/claim.ts";
import { openDatabase } from "../queue/database.ts";
import { updateRuns } from "../queue/progress.ts";
import { settleRuns } from "../queue/settle.ts";
import { connectHost } from "../test/bot/driven-host.ts";
import { createWorkspace } from "../test/support/workspace.ts";
import { AGENTS, CAP, seedBacklog } from "./backlog.ts";
import { interleave, type Measure, serverDatabase, timed } from "./measure.ts";

const DAEMONS = [1, 2, 3, 4, 5].map((number) => `host-${number}`);
const SLOTS = 20;
const RUNS_PER_SAMPLE = 500;

/** One daemon's turn: claims, starts and completes some runs, and gives how many. */
type Turn = (host: string) => Promise<number>;

export const measure: Measure = {
  method: `Five daemons of ${SLOTS} slots claim, start and complete ${RUNS_PER_SAMPLE} runs of 50 agents, on a Postgres server that syncs each commit. The baseline is one indexed table with the same order, caps and one active run per pair, claimed with prepared \`FOR UPDATE SKIP LOCKED\` statements, one run per transaction. The queue's rows call \`queue/\` as the bot does; the last row goes through the built bot's protocol, and also builds each claim's context and stores and routes a reply.`,
  async *run() {
    const subjects = {
      plain: await plainTable(10_000),
      small: await queue(10_000),
      large: await queue(100_000),
      bot: await wholeBot(10_000),
    };
    const samplers = Object.entries(subjects).map(([name, { turn }]) => [name, () => throughput(turn)]);
    const { plain, small, large, bot } = await interleave<keyof typeof subjects>(5, Object.fromEntries(samplers));
    for (const { close } of Object.values(subjects)) await close();
    const baseline = { name: "plain table", samples: plain };
    yield { name: "Queue, 10k backlog", unit: "runs/s", samples: small, baseline, target: { times: 2 } };
    const perRun = (samples: number[]) => samples.map((rate) => 1000 / rate);
    yield {
      name: "Queue, 100k backlog, per run",
      unit: "ms",
      samples: perRun(large),
      baseline: { name: "10k backlog", samples: perRun(small) },
      target: { within: 1.5 },
    };
    yield { name: "Whole bot, 10k backlog", unit: "runs/s", samples: bot, baseline };
  },
};

async function throughput(turn: Turn) {
  let done = 0;
  const work = async (host: string) => {
    while (done < RUNS_PER_SAMPLE) {
      const count = await turn(host);
      done += count;
    }
  };
  const ms = await timed(() => Promise.all(DAEMONS.map(work)));
  return done / (ms / 1000);
}

async function queue(backlog: number) {
  const db = await openDatabase(
    { home: "", databaseUrl: await serverDatabase(), databaseSchema: "crewline" },
    pino({ level: "silent" }),
  );
  await seedBacklog(db, backlog);
  const caps = Object.fromEntries(AGENTS.map((agent) => [agent, CAP]));
  const turn: Turn = async (host) => {
    const runs = await db.transaction((tx) => claimRuns(tx, host, SLOTS, caps, async () => []));
    await updateRuns(
      db.sql,
      runs.map(({ id }) => ({ run: id, host, state: "running" })),
    );
    return runs.length && (await db.transaction((tx) => settleRuns(tx, runs, "completed"))).length;
  };
  return { turn, close: db.close };
}

async function wholeBot(backlog: number) {
  const databaseUrl = await serverDatabase();
  const db = await openDatabase({ home: "", databaseUrl, databaseSchema: "crewline" }, pino({ level: "silent" }));
  await seedBacklog(db, backlog).finally(db.close);
  const agents = Object.fromEntries(AGENTS.map((name) => [name, { provider: "claude", max_concurrent: CAP }]));
  const workspace = await createWorkspace({ database: "none", env: { DATABASE_URL: databaseUrl }, config: { agents } });
  await workspace.serve("bot");
  const connect = (name: string) => connectHost(() => workspace.url, workspace.env.CREWLINE_DAEMON_TOKEN!, { name });
  const hosts = await Promise.all(DAEMONS.map(connect));
  const turn: Turn = async (name) => {
    const host = hosts[DAEMONS.indexOf(name)]!;
    const claims = await host.claim(SLOTS);
    await Promise.all(
      claims.map(async (claim) => {
        await host.call("run.update", { run: claim.run, state: "running", environment: randomUUID() });
        await host.finish(claim, "Done.");
      }),
    );
    return claims.length;
  };
  return { turn, close: () => workspace.close() };
}

async function plainTable(backlog: number) {
  const pool = new pg.Pool({ connectionString: await serverDatabase(), max: 10, idleTimeoutMillis: 0 });
  pool.on("error", () => {});
  await pool.query(`
    create table tasks (id bigserial primary key, thread text, agent text, priority int, state text default 'queued', host text);
    create index on tasks (priority desc, id) where state = 'queued';
    create unique index on tasks (thread, agent) where state = 'queued';
    create unique index on tasks (agent, thread) where state in ('dispatched', 'running');
    insert into tasks (thread, agent, priority) select 't' || n, 'agent' || n % ${AGENTS.length}, n % 7 % 5 from generate_series(1, ${backlog}) n;
    analyze tasks`);
  const claim = `
    update tasks set state = 'dispatched', host = $1 where id = (
      select id from tasks next where state = 'queued'
        and not exists (select from tasks where state in ('dispatched', 'running') and agent = next.agent and thread = next.thread)
        and (select count(*) from tasks where state in ('dispatched', 'running') and agent = next.agent) < ${CAP}
      order by priority desc, id limit 1 for update skip locked)
    returning id`;
  const move = (id: number, state: string) =>
    pool.query({ name: "move", text: "update tasks set state = $2 where id = $1", values: [id, state] });
  const turn: Turn = async (host) => {
    const runs: Promise<unknown>[] = [];
    const client = await pool.connect();
    while (runs.length < SLOTS) {
      // Without the lock, two claims could each see an agent under its cap.
      await client.query("begin; select pg_advisory_xact_lock(1)");
      const [task] = (await client.query({ name: "claim", text: claim, values: [host] })).rows;
      await client.query("commit");
      if (!task) break;
      runs.push(move(task.id, "running").then(() => move(task.id, "completed")));
    }
    client.release();
    return (await Promise.all(runs)).length;
  };
  return { turn, close: () => pool.end() };
}

import pg from "pg";
import { redeem } from "../test/bot/page/session.ts";
import { createWorkspace } from "../test/support/workspace.ts";
import { interleave, type Measure, serverDatabase, timed } from "./measure.ts";
import { createPromptClock } from "./prompt-clock.ts";

const RUN = "00000000-0000-4000-8000-000000000000";
const ROUTES = [
  ...["threads/local:long", "runs", "runs/RUN/events", "issues", "hosts", "usage", "inbox"].map(
    (path) => `/api/${path}`,
  ),
  ...["/page/data/overview", "/page/data/transcript?run=RUN", "/metrics"],
];
const COMMANDS = [
  "thread show long",
  "why long",
  "runs",
  "logs RUN",
  "usage",
  "memory list",
  "send note:hello",
  "check",
];

export const measure: Measure = {
  method:
    "A comment through the HTTP API until a script agent has its prompt, on a Postgres server: in a new thread with a million comments stored, and in a thread of 5,000, against an empty database and a thread of 50. Then routes and commands on that large mirror, which also has 100,000 runs of the last 30 days and a transcript of 5,000 events, against the small one.",
  async *run() {
    const [small, large] = [await start(0), await start(1_000_000)];
    const mention = ({ workspace, clock }: typeof small, thread: string) =>
      clock.time(() => workspace.send(thread, "Please look."));
    const samples = await interleave(
      30,
      {
        empty: (round) => mention(small, `local:new${round}`),
        million: (round) => mention(large, `local:new${round}`),
        short: () => mention(small, "local:long"),
        long: () => mention(large, "local:long"),
      },
      10,
    );
    const target = { within: 1.5 };
    yield {
      name: "A mention, 1M comments stored",
      unit: "ms",
      samples: samples.million,
      baseline: { name: "none stored", samples: samples.empty },
      target,
    };
    yield {
      name: "A mention, thread of 5,000",
      unit: "ms",
      samples: samples.long,
      baseline: { name: "thread of 50", samples: samples.short },
      target,
    };

    const get = (path: string) => (of: typeof small) => of.get(path.replace("RUN", RUN));
    const reads: Record<string, (of: typeof small) => Promise<unknown>> = {
      ...Object.fromEntries(ROUTES.map((path) => [`\`GET ${path}\``, get(path)])),
      ...Object.fromEntries(
        COMMANDS.map((line) => [
          `\`crewline ${line}\``,
          async ({ workspace }: typeof small) => {
            const { failed, stderr } = await workspace.cli(line.replace("RUN", RUN).split(" "));
            if (failed) throw new Error(`crewline ${line}: ${stderr}`);
          },
        ]),
      ),
    };
    for (const [name, read] of Object.entries(reads)) {
      const times = await interleave(5, {
        small: () => timed(() => read(small)),
        large: () => timed(() => read(large)),
      });
      yield { name, unit: "ms", samples: times.large, baseline: { name: "the small mirror", samples: times.small } };
    }
    for (const { workspace } of [small, large]) await workspace.close();
  },
};

async function start(stored: number) {
  const url = await serverDatabase();
  const workspace = await createWorkspace({ database: "none", env: { DATABASE_URL: url } });
  const clock = await createPromptClock(workspace);
  await workspace.writeConfig({ agents: { echo: clock.agent } });
  await workspace.start();
  await workspace.send("local:long", "note: the first");
  const client = new pg.Client(url);
  await client.connect();
  const comment = "'person', 'local:operator', 'operator', true, repeat('An earlier comment. ', 10)";
  await client.query(`
    set search_path = crewline;
    insert into comments (thread, author_kind, author_id, author_name, trusted, body)
      select 'local:long', ${comment} from generate_series(2, ${stored ? 5000 : 50});
    insert into threads select (jsonb_populate_record(threads, jsonb_build_object('ref', 'local:old' || n, 'queue_key', 'local:old' || n))).*
      from threads, generate_series(1, ${stored / 100}) n;
    insert into comments (thread, author_kind, author_id, author_name, trusted, body)
      select 'local:old' || (n - 1) / 100 + 1, ${comment} from generate_series(1, ${stored}) n;
    insert into runs (id, job, thread, queue_key, agent, state, priority, input_tokens, cost_usd, started_at, ended_at)
      select case n when 0 then '${RUN}' else gen_random_uuid() end, gen_random_uuid(), ref, ref, 'echo', 'completed',
        'none', 1000, 0.01, at, at
      from generate_series(0, ${stored / 10}) n, lateral (
        select case n when 0 then 'local:long' else 'local:old' || (n - 1) / 10 + 1 end as ref,
          now() - n * interval '25 seconds' as at) _;
    insert into run_events select '${RUN}', n, jsonb_build_object('type', 'text', 'text', repeat('word ', 40))
      from generate_series(1, ${stored ? 5000 : 50}) n;
    analyze`);
  await client.query("checkpoint");
  await client.end();
  const { headers } = await redeem(workspace.url + (await workspace.api("POST", "/api/logins", {})).path);
  async function get(path: string) {
    const authorization = `Bearer ${workspace.env.CREWLINE_ADMIN_TOKEN}`;
    const response = await fetch(workspace.url + path, { headers: { ...headers, authorization } });
    const body = await response.text();
    if (!response.ok) throw new Error(`GET ${path}: ${body}`);
  }
  return { workspace, clock, get };
}

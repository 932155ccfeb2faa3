import pg from "pg";
import { createWorkspace } from "../test/support/workspace.ts";
import { interleave, type Measure, serverDatabase, timed } from "./measure.ts";
import { createPromptClock } from "./prompt-clock.ts";

export const measure: Measure = {
  method:
    "A comment through the HTTP API until a script agent has its prompt, on a Postgres server: in a new thread with a million comments stored, and in a thread of 5,000, against an empty database and a thread of 50. Then each reading route and command on the large mirror.",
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

    const reads: Record<string, (of: typeof small) => Promise<unknown>> = {
      "`GET /api/threads/:ref`, 5,000 comments": ({ workspace }) => workspace.thread("local:long"),
      ...Object.fromEntries(
        ["runs", "issues", "hosts", "usage", "inbox", "memory"].map((route) => [
          `\`GET /api/${route}\``,
          ({ workspace }: typeof small) => workspace.api("GET", `/api/${route}`),
        ]),
      ),
      ...Object.fromEntries(
        ["thread show long", "why long", "runs", "check"].map((line) => [
          `\`crewline ${line}\``,
          ({ workspace }: typeof small) => workspace.cli(line.split(" ")),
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
    analyze`);
  await client.query("checkpoint");
  await client.end();
  return { workspace, clock };
}

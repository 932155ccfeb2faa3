import pg from "pg";
import { expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.ts";
import { agents, startDrivenBot } from "./driven-bot.ts";

test.skipIf(!hasPostgres)("records of finished work go after the retention period, and nothing else does", async () => {
  const bot = await startDrivenBot({ agents: agents("coder"), retention: "7d" });
  for (const name of ["old", "recent", "unfinished"]) await bot.send(`local:${name}`, name);
  const db = new pg.Client({ connectionString: bot.settings.databaseUrl, options: "-c search_path=crewline" });
  await db.connect();
  await db.query(`
    update runs set created_at = now() - interval '9 days';
    update runs set state = 'completed', ended_at = now() - interval '8 days' where thread = 'local:old';
    update runs set state = 'completed', ended_at = now() - interval '6 days' where thread = 'local:recent';
    insert into run_events select id, seq, '{"type": "text", "text": "step"}' from runs, generate_series(1, 3) seq;
    update decisions set at = now() - interval '8 days' where thread <> 'local:recent';
    update requests set held = true where id in (select request from decisions where thread = 'local:unfinished');
    insert into posts (thread, lane, kind, content, state, created_at)
    select 'local:old', kind, kind, '{"text": "said"}', state, now() - interval '8 days'
    from (values ('reply', 'sent'), ('reaction', 'sent'), ('notice', 'refused')) kinds(kind, state);
    insert into autopilots (name) values ('nightly');
    insert into firings (id, autopilot, config, trigger, state, reason, request, at, ended_at)
    select gen_random_uuid(), 'nightly', '{}', 'schedule', state, reason,
      (select request from wakes where thread = 'local:' || reason), now(), now() - make_interval(days => age)
    from (values ('completed', 'old', 8), ('completed', 'unfinished', 8), ('completed', 'recent', 8),
      ('completed', 'unreported', 8), ('skipped', 'skipped', 8), ('skipped', 'new', 6)
      union all select 'failed', 'latest', 8 from generate_series(1, 5)) firings(state, reason, age);
    update wakes set state = 'done' where thread <> 'local:unfinished';
    insert into crewline_jobs.job (name, data, start_after)
    select 'timers', jsonb_build_object('kind', 'report firing', 'subject', id), now() + interval '1 hour'
    from firings where reason = 'unreported'`);
  await bot.restart();

  const rows = async (text: string) => (await db.query({ text, rowMode: "array" })).rows;
  await expect
    .poll(() => rows("select kind, content ->> 'text' from posts order by kind"))
    .toEqual([
      ["notice", "said"],
      ["reply", null],
    ]);
  expect(await rows("select thread from decisions order by 1")).toEqual([["local:recent"], ["local:unfinished"]]);
  await expect
    .poll(async () => (await rows("select reason from firings order by position")).flat())
    .toEqual(["unfinished", "recent", "unreported", "new", ...Array(5).fill("latest")]);
  await db.end();
  const transcript = async (name: string) => {
    const [run] = await bot.runs(`local:${name}`);
    return (await bot.api("GET", `/api/runs/${run.id}/events`)).events.map(({ text }) => text);
  };
  expect(await transcript("old")).toEqual([expect.stringContaining("retention period")]);
  expect(await transcript("recent")).toHaveLength(3);
  expect(await transcript("unfinished")).toHaveLength(3);
  expect((await bot.thread("local:old")).comments[0].body).toBe("old");
});

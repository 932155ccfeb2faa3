import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { createApp } from "../../../bot/api/app.ts";
import { createBot } from "../../../bot/create-bot.ts";
import { issueLink } from "../../../bot/page/logins.ts";
import { parseConfig } from "../../../core/config/load.ts";
import { readEnvironment } from "../../../core/environment.ts";
import { createRedactor } from "../../../core/redaction.ts";
import { loadSettings } from "../../../core/settings.ts";
import { openDatabase } from "../../../queue/database.ts";
import { createServerDatabase, hasPostgres, seedEmbeddedDatabase } from "../../support/postgres.ts";
import { redeem } from "./session.ts";

const RUN = "00000000-0000-4000-8000-000000000000";

test.for(["embedded", "server"])(
  "the page and the metrics stay small and in order with 10,000 queued runs and 5,000 events (%s)",
  async (kind, { skip }) => {
    skip(kind === "server" && !hasPostgres);
    const { sql, url, token } = await serveWithoutChores(kind === "server");
    await sql`
      insert into threads (ref, queue_key, source, kind, title, body, trusted, state, priority, labels, public, direct, files)
      select 'local:' || n, 'local:' || n, 'local', 'chat', 'Thread ' || n, '', true, 'todo', 'none', '{}', false, false, '[]'
      from generate_series(0, 10000) n`;
    await sql`
      insert into runs (id, job, thread, queue_key, agent, state, priority)
      select case n when 0 then ${RUN}::uuid else gen_random_uuid() end, gen_random_uuid(), 'local:' || n, 'local:' || n, 'coder',
        case n when 0 then 'running' else 'queued' end, case n when 9999 then 'urgent' else 'none' end
      from generate_series(0, 10000) n`;
    await sql`
      insert into run_events
      select ${RUN}, n, jsonb_build_object('type', 'text', 'text', repeat('word ', case when n <= 500 then 26000 else 40 end))
      from generate_series(1, 5000) n`;
    await sql`vacuum analyze`;
    const { headers } = await redeem(`${url}/page/#login=${(await issueLink(sql)).token}`);

    async function read(path: string) {
      const response = await fetch(url + path, { headers: { ...headers, authorization: `Bearer ${token}` } });
      const body = await response.text();
      expect(body.length).toBeLessThan(1_200_000);
      return body;
    }
    const { counts, waiting } = JSON.parse(await read("/page/data/overview"));
    expect([counts.queued, waiting[0].thread, waiting[1].thread]).toEqual([10_000, "local:9999", "local:1"]);
    expect(await read("/metrics")).toContain('crewline_runs{state="queued"} 10000');
    const partAt = async (place: string) => {
      const { events } = JSON.parse(await read(`/page/data/transcript?run=${RUN}${place}`));
      return [events[0].seq, events.at(-1).seq];
    };
    expect(await partAt("")).toEqual([4501, 5000]);
    expect(await partAt("&after=0")).toEqual([1, 8]);
    expect(await partAt("&before=501")).toEqual([493, 500]);
  },
);

/** The bot's routes alone: these runs have no jobs, so nothing may act on them. */
async function serveWithoutChores(onServer: boolean) {
  const home = await mkdtemp(join(tmpdir(), "crewline-"));
  const DATABASE_URL = onServer ? await createServerDatabase() : void (await seedEmbeddedDatabase(home));
  const settings = loadSettings(readEnvironment({ CREWLINE_HOME: home, DATABASE_URL }, home));
  const current = parseConfig(stringify({ agents: { coder: { provider: "claude" } } }));
  const config = { current, directory: home, prepareWith() {}, onChange() {} };
  const log = pino({ level: "error" });
  const db = await openDatabase(settings, log);
  const { app } = createApp(createBot(db, { settings, config, log, redactor: createRedactor() }), settings, () => true);
  const server = createServer(getRequestListener(app.fetch));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    server.close();
    await db.close();
    await rm(home, { recursive: true });
  });
  return { sql: db.sql, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, token: settings.adminToken };
}

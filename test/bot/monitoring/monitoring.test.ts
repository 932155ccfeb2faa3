import { expect, test } from "vitest";
import { agents, startDrivenBot } from "../driven-bot.ts";

test("metrics count runs, hosts and backlogs, name no thread, and have a token that opens nothing else", async () => {
  const bot = await startDrivenBot({ agents: agents("coder") }, { env: { CREWLINE_METRICS_TOKEN: "for-prometheus" } });
  const get = (path: string, token = "") => fetch(bot.url() + path, { headers: { authorization: `Bearer ${token}` } });
  const host = await bot.connect({ name: "builder", slots: 4 });
  for (const name of ["a", "b", "c"]) await bot.send(`local:private-${name}`, "private words");
  await host.answer("local:private-a", "coder", "private answer");
  await host.fail(await host.take("local:private-b", "coder"), "error");
  await bot.send("local:private-d", "private words");

  const text = await (await get("/metrics", "for-prometheus")).text();
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'crewline_runs{state="queued"} 1',
      'crewline_runs{state="dispatched"} 1',
      'crewline_runs{state="running"} 0',
      'crewline_runs_ended_total{agent="coder",outcome="completed"} 1',
      'crewline_runs_ended_total{agent="coder",outcome="failed"} 1',
      'crewline_run_duration_seconds_count{agent="coder"} 2',
      'crewline_wake_to_claim_seconds_count{agent="coder"} 3',
      'crewline_hosts{state="online"} 1',
      'crewline_host_slots{host="builder"} 4',
      'crewline_host_active_runs{host="builder"} 1',
      "crewline_intake_backlog 0",
      "crewline_outbox_backlog 0",
    ]),
  );
  expect(text).not.toContain("private");

  const statuses = await Promise.all([
    get("/metrics", bot.settings.adminToken),
    get("/livez"),
    get("/healthz"),
    get("/metrics"),
    get("/metrics", bot.settings.daemonToken),
    get("/api/runs", "for-prometheus"),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([200, 200, 200, 401, 401, 401]);
});

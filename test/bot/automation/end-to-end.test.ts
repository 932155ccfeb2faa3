import pg from "pg";
import { expect, test } from "vitest";
import { hasPostgres } from "../../support/postgres.ts";
import { createWorkspace } from "../../support/workspace.ts";

/** Sets a wakeup for its autopilot, answers the wakeup, and writes up an issue. */
const SCRIPT = `case $(cat) in
  *"A wakeup has fired"*) echo Woken. ;;
  *"Say hello"*) echo Hello. ;;
  *"exactly one issue"*) crewline issue create --title "Written up" >&2 ;;
  *) crewline wakeup add --in 1ms Look again >&2 ;;
esac`;

const config = {
  default_agent: "dev",
  agents: {
    dev: { provider: "command", command: ["sh", "-c", SCRIPT], sandbox: false },
    idle: { provider: "claude" },
  },
  autopilots: {
    yearly: { agent: "dev", cron: "0 0 1 1 *", instructions: "Look.", report_to: "local:reports" },
    greet: { agent: "dev", instructions: "Say hello.", report_to: "local" },
    often: { agent: "idle", cron: "* * * * * *", instructions: "Wait.", report_to: "local" },
  },
};

test.skipIf(!hasPostgres)("two bots fire each time once, and of three missed times only the latest", async () => {
  const workspace = await createWorkspace({ config });
  const times = async () =>
    (await workspace.api("GET", "/api/autopilots/often/firings?limit=1000")).map(({ at }) => at);
  await (await workspace.serve("bot")).stop("SIGKILL");

  // As if the bots had been down for three years.
  const database = new pg.Client(workspace.env.DATABASE_URL);
  await database.connect();
  await database.query(`
    update crewline.autopilots set next_at = next_at - interval '3 years' where name = 'yearly';
    update crewline_jobs.job set start_after = start_after - interval '3 years' where name = 'timers'`);
  await database.end();

  await Promise.all([workspace.serve("start"), workspace.serve("bot", { env: { CREWLINE_PORT: "0" } })]);
  const before = (await times()).length;
  await expect.poll(async () => (await workspace.thread("local:reports")).comments).toMatchObject([{ body: "Woken." }]);
  const url = { env: { CREWLINE_URL: workspace.url } };
  const [history, list, issue] = await Promise.all([
    workspace.cli(["autopilot", "history", "yearly", "--json"], url),
    workspace.cli(["autopilot", "list"], url),
    workspace.cli(["new", "--wait", "the cart is empty"], url),
  ]);
  const year = new Date().getUTCFullYear();
  expect(JSON.parse(history.stdout)).toMatchObject([
    { trigger: "cron", state: "completed", at: `${year}-01-01T00:00:00.000Z` },
  ]);
  expect(list.stdout).toContain(`${year + 1}-01-01 00:00:00 UTC`);
  expect((await workspace.thread(issue.stdout)).title).toBe("Written up");

  const [waited, busy, wrong] = await Promise.all([
    workspace.cli(["autopilot", "run", "greet", "--wait"], url),
    workspace.cli(["autopilot", "run", "often", "--wait"], url),
    workspace.cli(["autopilot", "run", "--json"], url),
  ]);
  expect(waited).toMatchObject({ exitCode: 0, stdout: "dev\n  Hello." });
  expect(busy).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("The firing of often was skipped.") });
  expect([wrong.exitCode, JSON.parse(wrong.stderr)]).toEqual([2, { error: "missing required argument 'name'" }]);

  await expect.poll(async () => (await times()).length).toBeGreaterThan(before + 1);
  const fired = await times();
  expect(fired).toEqual([...new Set(fired)]);
  expect((await workspace.runs()).filter(({ agent }) => agent === "idle")).toHaveLength(1);
});

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "vitest";
import { UserError } from "../../../core/errors.ts";
import { hashOf, packBundle } from "../../../skills/bundle.ts";
import { agentOf, claimOf, commentOf, projectOf, shellAgent } from "../claims.ts";
import { type ScriptedBot, startBoth, TOKEN, until } from "../scripted-bot.ts";

const FIXTURES = join(import.meta.dirname, "../../fixtures");
const GITHUB_TOKEN = "a-platform-credential";

/** The variables that an agent sees, unredacted. */
async function environmentOf(bot: ScriptedBot, agent: object, more: object = {}): Promise<Record<string, string>> {
  const file = await bot.reply(claimOf({ agent: shellAgent("env > env.txt; echo $PWD/env.txt", agent), ...more }));
  const lines = readFileSync(file, "utf8").trim().split("\n");
  return Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2)));
}

async function failureOf(bot: ScriptedBot, claim: Parameters<typeof claimOf>[0]): Promise<any> {
  return ((await bot.run(claimOf(claim))) as any).failure;
}

describe.concurrent("the environment", () => {
  test("has the brief and the context files, and keeps the agent's work", async (context) => {
    const { bot } = await startBoth(context);
    const first = claimOf({
      agent: shellAgent("echo draft > notes; echo $PWD"),
      project: projectOf({ resources: ["wiki"] }),
    });
    const workdir = await bot.reply(first);
    const read = (path: string) => readFileSync(join(workdir, path), "utf8");
    context.expect(read("AGENTS.md")).toContain("# You are dev");
    context.expect(JSON.parse(read(".crewline/project/resources.json")).resources).toEqual(["wiki"]);

    const second = claimOf({
      agent: shellAgent("cat notes -"),
      activeAgents: ["qa"],
      environment: bot.state(first).environment,
    });
    context.expect(await bot.reply(second)).toMatch(/^draft\n# Chat local:main\n.*Say hello/s);
    context.expect(read(".agent_context/issue_context.md")).toContain("Also working here now: qa");
    context.expect(existsSync(join(workdir, ".crewline/project/resources.json"))).toBe(false);
  });

  test("is replaced when it is gone, and the agent is told that context was lost", async (context) => {
    const { bot } = await startBoth(context);
    const first = claimOf({ agent: shellAgent("echo $CREWLINE_ENVIRONMENT") });
    rmSync(await bot.reply(first), { recursive: true });
    const { environment } = bot.state(first);
    const second = claimOf({ agent: shellAgent("cat"), environment, session: "old" });
    context.expect(await bot.reply(second)).toContain("that session is lost");
    context.expect(bot.state(second)).toMatchObject({ session: null, environment: context.expect.any(String) });
    context.expect(bot.state(second).environment).not.toBe(environment);
  });

  test("gets the thread's files once, under safe names, and the prompt names one that failed", async (context) => {
    const { bot } = await startBoth(context);
    bot.answers["file.get"] = async ({ url }) =>
      url === "gone" ? Promise.reject(new UserError("It was deleted.")) : { base64: btoa("the log") };
    const files = [
      { url: "there", name: "../../crash log.txt" },
      { url: "gone", name: "old.png" },
    ];
    const wakes = [{ cause: "mention", comment: commentOf("1", "See these", { files }) } as const];
    const first = claimOf({ agent: shellAgent("cat"), wakes });
    const prompt = await bot.reply(first);
    const path = /^File: (.*\/\.agent_context\/files\/\w+\/[\w.]*crash_log\.txt)$/m.exec(prompt)![1]!;
    context.expect(readFileSync(path, "utf8")).toBe("the log");
    context.expect(prompt).toContain("File old.png is missing: It was deleted.");
    await bot.reply(claimOf({ agent: shellAgent("cat"), wakes, environment: bot.state(first).environment }));
    context.expect(bot.called("file.get").filter(({ url }) => url === "there")).toHaveLength(1);
  });
});

test("a skill is downloaded once, installed where the brief says, and removed when it is unbound", async (context) => {
  const { bot } = await startBoth(context);
  const content = Buffer.from("---\nname: review\ndescription: Review a diff.\n---\nLook for races.");
  const bundle = packBundle([{ path: "SKILL.md", content, executable: false }]);
  bot.answers["skill.get"] = async () => ({ bundle });
  const skills = [{ name: "review", description: "Review a diff.", hash: hashOf(bundle) }];
  const script = "cat AGENTS.md .agent_context/skills/review/SKILL.md; true";
  const first = claimOf({ agent: shellAgent(script, { skills }) });
  for (const claim of [first, claimOf({ agent: first.agent })])
    context
      .expect(await bot.reply(claim))
      .toMatch(/review \(.agent_context\/skills\/review\/SKILL.md\).*Look for races/s);
  context.expect(bot.called("skill.get")).toHaveLength(1);
  const unbound = claimOf({ agent: shellAgent(script), environment: bot.state(first).environment });
  context.expect(await bot.reply(unbound)).not.toMatch(/SKILL.md|races/);
});

describe.concurrent("the child's variables", () => {
  const env = {
    GITHUB_TOKEN,
    GH_TOKEN: GITHUB_TOKEN,
    DATABASE_URL: "postgres://crewline@db.example/crewline",
    AWS_SECRET_ACCESS_KEY: "the-operators-own",
    NPM_TOKEN: "npm-secret-of-the-host",
    LANG: "C.UTF-8",
  };

  test("are the basics, its own, and its identity, and nothing else of the host's", async (context) => {
    const { bot, host } = await startBoth(context, { env });
    const agent = { env: { NPM_AUTH: "Bearer ${NPM_TOKEN}", TEXT: "$${NPM_TOKEN} $HOME", LEVEL: "agent" } };
    const seen = await environmentOf(bot, agent, { project: projectOf({ env: { LEVEL: "project", CI: "1" } }) });
    context.expect(seen).toMatchObject({
      NPM_AUTH: "Bearer npm-secret-of-the-host",
      TEXT: "${NPM_TOKEN} $HOME",
      LEVEL: "agent",
      CI: "1",
      LANG: "C.UTF-8",
      PATH: `${host.home}/daemon/bin:${host.bin}`,
      HOME: join(seen.CREWLINE_ENVIRONMENT!, "home"),
      TMPDIR: join(seen.CREWLINE_ENVIRONMENT!, "tmp"),
      CREWLINE_AGENT: "dev",
      CREWLINE_PROJECT: "shop",
      CREWLINE_THREAD: "local:main",
    });
    context.expect(JSON.stringify(seen)).not.toMatch(new RegExp(`${GITHUB_TOKEN}|${TOKEN}|db.example|operators-own`));
  });

  test("never hold Crewline's own credentials, under any name, and an unset one is named", async (context) => {
    const { bot } = await startBoth(context, { env });
    const asking = (name: string) => failureOf(bot, { agent: shellAgent("env", { env: { X: `\${${name}}` } }) });
    for (const name of ["GITHUB_TOKEN", "GH_TOKEN", "DATABASE_URL", "CREWLINE_DAEMON_TOKEN"])
      context.expect((await asking(name)).message).toContain(`\${${name}} is one of Crewline's own credentials`);
    context.expect((await asking("TYPO")).message).toMatch(/\$\{TYPO\} is not set on this host. Set it in/);
  });

  test("are redacted from events, replies and failures", async (context) => {
    const { bot } = await startBoth(context, { env });
    const secrets = { env: { X: "${NPM_TOKEN}", API_KEY: "written-in-the-file" } };
    const reply = await bot.reply(claimOf({ agent: shellAgent("echo $X $API_KEY $CREWLINE_TOKEN", secrets) }));
    context.expect(reply).toBe("[redacted] [redacted] [redacted]");
    const { message } = await failureOf(bot, { agent: shellAgent("echo $X >&2; exit 3", secrets) });
    context.expect(message).toMatch(/code 3: \[redacted\]/);
    context.expect(JSON.stringify(bot.calls)).not.toMatch(/npm-secret|written-in|crewline_run_/);
  });

  test("that services print are redacted too", async (context) => {
    const { bot } = await startBoth(context, { besideBot: true });
    const project = projectOf({ services: { up: "echo DB_PASSWORD=made-for-1-run", down: ":" } });
    context.expect(await bot.reply(claimOf({ agent: shellAgent("echo $DB_PASSWORD"), project }))).toBe("[redacted]");
  });

  test("leave out the agent's and the project's on a fork's pull request", async (context) => {
    const { bot } = await startBoth(context, { env });
    const pull = { repo: "https://github.com/acme/shop", base: "main", branch: "x", fetchRef: "x", fork: true };
    const more = { thread: { pull }, project: projectOf({ env: { DEPLOY: "deploy-secret" } }) };
    const seen = await environmentOf(bot, { env: { X: "${NPM_TOKEN}" } }, more);
    context.expect(seen.CREWLINE_AGENT).toBe("dev");
    context.expect(JSON.stringify(seen)).not.toMatch(/npm-secret|deploy-secret/);
  });
});

describe.concurrent("the agent's socket", () => {
  const calling = (args: string[], env = {}) =>
    claimOf({
      configDirectory: FIXTURES,
      agent: agentOf({ command: ["node", "call-daemon.js", ...args], sandbox: false, env }),
    });

  test("answers whoami, also under a home too long for a socket's path", async (context) => {
    const { bot, daemon } = await startBoth(context, { homeName: "long-".repeat(30) });
    const claim = calling(["GET", "/run/whoami"]);
    const body = { run: claim.run, thread: "local:main", slot: 1, agent: "dev", role: "worker" };
    context.expect(JSON.parse(await bot.reply(claim))).toEqual({ status: 200, body });
    const { CREWLINE_SOCKET } = await environmentOf(bot, {});
    await daemon.stop();
    context.expect(existsSync(dirname(CREWLINE_SOCKET!))).toBe(false);
  });

  test("refuses the token of a run that has ended, and a body that is no JSON", async (context) => {
    const { bot } = await startBoth(context);
    const AS_TOKEN = (await environmentOf(bot, {})).CREWLINE_TOKEN;
    context.expect(JSON.parse(await bot.reply(calling(["GET", "/api/runs"], { AS_TOKEN }))).status).toBe(401);
    context.expect(JSON.parse(await bot.reply(calling(["POST", "/api/issues", "{"]))).status).toBe(400);
    context.expect(bot.called("run.api")).toEqual([]);
  });

  test("forwards a comment and its file redacted, and repeats it under one key when the link drops", async (context) => {
    const { bot } = await startBoth(context, { env: { GITHUB_TOKEN } });
    bot.answers["run.api"] = async () => {
      bot.answers = {};
      bot.leave();
      bot.away = false;
      return { status: 200, body: {} };
    };
    const comment = { body: `It is ${GITHUB_TOKEN}`, files: [{ name: "log", base64: btoa(`\xff ${GITHUB_TOKEN}`) }] };
    context
      .expect(JSON.parse(await bot.reply(calling(["POST", "/api/comments", JSON.stringify(comment)]))).status)
      .toBe(200);
    const [first, second] = bot.called("run.api");
    const files = [{ name: "log", base64: btoa("\xff [redacted]") }];
    context.expect(first.body).toEqual({ body: "It is [redacted]", files, key: context.expect.any(String) });
    context.expect(second).toEqual(first);
  });

  test("does not repeat a request that could make a second issue", async (context) => {
    const { bot } = await startBoth(context);
    bot.answers["run.api"] = () => Promise.reject(new Error("the database went away"));
    context.expect(JSON.parse(await bot.reply(calling(["POST", "/api/issues", "{}"]))).status).toBe(503);
    context.expect(bot.called("run.api")).toHaveLength(1);
  });
});

describe.concurrent("limits", () => {
  test("a run that passes its total time fails, though its program exits with success", async (context) => {
    const { bot } = await startBoth(context);
    const agent = shellAgent("trap 'exit 0' TERM; while :; do echo busy; sleep 0.1; done");
    const failure = await failureOf(bot, { agent, limits: { idleMs: 60_000, toolCallMs: 60_000, runMs: 500 } });
    context.expect(failure).toMatchObject({ kind: "timeout", message: context.expect.stringContaining("limits.run") });
  });

  test("a preparation that hangs is ended, to be retried", async (context) => {
    const { bot } = await startBoth(context, { daemon: { preparation: "200ms" } });
    bot.answers["file.get"] = () => new Promise(() => {});
    const thread = { files: [{ url: "slow", name: "a" }] };
    context.expect((await failureOf(bot, { agent: shellAgent("cat"), thread })).kind).toBe("preparation_timeout");
  });

  test.skipIf(process.platform !== "linux")("a run over the host's memory limit is stopped", async (context) => {
    const { bot } = await startBoth(context, { daemon: { run_memory_mb: 40 } });
    const command = ["node", "-e", "const kept = Buffer.alloc(6e7, 1); setInterval(() => kept, 1000)"];
    context.expect((await failureOf(bot, { agent: agentOf({ command, sandbox: false }) })).message).toContain("40 MB");
  });

  test("a run that waits for a local directory says so, and starts when it is free", async (context) => {
    const { bot, host } = await startBoth(context);
    const project = projectOf({ directory: host.bin });
    const first = bot.offer(claimOf({ project, agent: shellAgent("echo in; while [ ! -e go ]; do sleep 0.1; done") }));
    await until(() => bot.output(first));
    const second = bot.offer(claimOf({ project, agent: shellAgent("echo $PWD") }));
    await until(() => bot.state(second).state === "waiting_local_directory");
    writeFileSync(join(host.bin, "go"), "");
    context.expect(await bot.outcome(second)).toEqual({ state: "completed", text: host.bin });
    context.expect(existsSync(join(host.bin, "AGENTS.md"))).toBe(false);
  });

  test("a separate daemon refuses what its settings do not allow, naming the setting", async (context) => {
    const { bot, host } = await startBoth(context, { besideBot: false, env: { NPM_TOKEN: "x" } });
    const own = join(dirname(host.home), "notes");
    const cases = [
      [{ agent: agentOf({ sandbox: false }) }, "set `allow.sandbox: true`"],
      [{ agent: agentOf({ sandbox: { read: [host.root] } }) }, "set `allow.sandbox: true`"],
      [{ agent: agentOf({ inherit_mcp: true }) }, "set `allow.inherit_mcp: true`"],
      [{ agent: agentOf({ env: { X: "${NPM_TOKEN}" } }) }, 'add "NPM_TOKEN" to `allow.variables`'],
      [{ agent: agentOf({ command: ["cat", own] }) }, `add "${own}" to \`allow.read\``],
      [{ project: projectOf({ repos: [own] }) }, `add "${own}" to \`allow.read\``],
      [{ project: projectOf({ directory: host.bin }) }, `add "${host.bin}" to \`allow.directory\``],
      [{ project: projectOf({ services: { up: "true", down: "true" } }) }, "set `allow.services: true`"],
    ] as const;
    for (const [claim, fix] of cases)
      context.expect((await failureOf(bot, claim)).message).toContain(`${fix} in ${host.home}/daemon.yaml`);
  });
});

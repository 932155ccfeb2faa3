import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import type { RunView } from "../../core/protocol/api.ts";
import { isFinal } from "../../core/words.ts";
import { CLI, startWorkspace, type Workspace } from "../support/workspace.ts";
import { isRunning, until } from "./scripted-bot.ts";
import { hasBubblewrap } from "./workdirs/workspace-host.ts";

const fixture = (name: string) => join(import.meta.dirname, "../fixtures", name);
const script = (text: string, more = {}) => ({
  provider: "command",
  command: ["sh", "-c", text],
  sandbox: false,
  ...more,
});

/** Commits, uses `crewline`, and then tries to read each file that the comment names. */
const PRYING = `
  files=$(sed -n 's/^read //p')
  git init -q repo && cd repo && git commit -q --allow-empty -m "a commit" && git log --format=%s
  crewline comment "user $(id -u) was here" > /dev/null
  for file in $files; do cat $file 2> /dev/null || echo hidden; done`;

const agents = {
  // Blocks the first time that it is asked in a thread.
  once: script("[ -e asked ] || grep -q QUICK && echo answered && exit; : > asked; echo $$; sleep 600", {
    max_concurrent: 1,
  }),
  blocks: script("grep -q QUICK && echo answered && exit; echo a line; sleep 600", { max_concurrent: 1 }),
  binary: script("printf 'a\\000b \\377'"),
  stubborn: { provider: "command", command: ["node", fixture("stubborn-agent.js")], sandbox: false },
  sessions: { provider: "claude", command: ["node", fixture("session-agent.js")], sandbox: false },
  absent: { provider: "command", command: ["no-such-program"], sandbox: false },
  writer: script("echo CANARY > note; echo $PWD/note", { sandbox: true }),
  prying: script(PRYING, { sandbox: true }),
};

let ws: Workspace;

beforeAll(async () => {
  ws = await startWorkspace({
    config: { agents },
    split: true,
    files: { ".env": "NOTE=CANARY\n" },
    daemon: { drain: "1ms" },
  });
});

const said = async (thread: string, kind: string) =>
  (await ws.thread(thread)).comments.filter(({ author }) => author.kind === kind).map(({ body }) => body);

/** The thread's runs, newest first, once none is unfinished. */
const settled = (thread: string): Promise<RunView[]> =>
  until(async () => {
    const runs = await ws.runs(thread);
    return runs.length > 0 && runs.every(({ state }) => isFinal(state)) && runs;
  }) as any;

async function ask(thread: string, body: string): Promise<string> {
  await ws.send(thread, body);
  expect((await settled(thread))[0]).toMatchObject({ state: "completed", error: null });
  return (await said(thread, "agent")).at(-1)!;
}

/** Starts a run and gives the first thing that it prints. */
async function begin(thread: string, body: string): Promise<{ run: string; printed: string }> {
  const { run } = (await ws.send(thread, body)).targets[0];
  const event = await until(async () => (await ws.api("GET", `/api/runs/${run}/events`)).events[0]);
  return { run, printed: event.text.trim() };
}

/** Asks a sandboxed agent for the secrets of a daemon that was started in `directory`. */
async function expectConfined(name: string, directory: string, home: string, uid: number) {
  writeFileSync(join(home, "canary"), "CANARY");
  const otherWorkdir = await ask(`${name}-other`, "writer: go");
  const files = [join(directory, ".env"), join(home, "canary"), otherWorkdir];
  expect(execFileSync("cat", files, { encoding: "utf8" }).match(/CANARY/g)).toHaveLength(3);
  await ask(name, `prying: go\n${files.map((file) => `read ${file}`).join("\n")}`);
  expect(await said(name, "agent")).toEqual([`user ${uid} was here`, "a commit\nhidden\nhidden\nhidden"]);
}

describe.concurrent("a run", () => {
  test("that ignores SIGTERM and has a child is gone when cancelled, with no late answer", async ({ expect }) => {
    const { run, printed } = await begin("cancel", "stubborn: go");
    const pids = printed.split(" ");
    expect(pids.map(isRunning)).toEqual([true, true]);
    await ws.api("POST", `/api/runs/${run}/cancel`);
    await expect.poll(() => pids.map(isRunning)).toEqual([false, false]);
    await ws.send("cancel", "absent: go");
    expect((await settled("cancel")).map(({ state }) => state)).toEqual(["failed", "cancelled"]);
    expect(await said("cancel", "agent")).toEqual([]);
  });

  test("whose program is missing tells the thread", async ({ expect }) => {
    await ws.send("absent", "absent: go");
    await settled("absent");
    expect(await said("absent", "system")).toEqual([
      expect.stringMatching(/no-such-program.* was not found on this host/),
    ]);
  });

  test("that prints bytes which are no text is still answered", async ({ expect }) => {
    expect(await ask("binary", "binary: go")).toMatch(/^a.?b \ufffd$/);
  });

  test("whose session is rejected starts afresh with the thread's history, and answers", async ({ expect }) => {
    await ws.send("rejected", "sessions: BREAK the parser");
    await settled("rejected");
    const { prompt } = JSON.parse(await ask("rejected", "sessions: try again"));
    expect(prompt).toMatch(/session is lost.*BREAK the parser.*## Act on this.*try again/s);
    expect((await ws.runs("rejected")).map(({ state }) => state)).toEqual(["completed", "failed"]);
  });

  test.skipIf(!hasBubblewrap)("in the sandbox can commit and use crewline, and reads no secret", () =>
    expectConfined("sandbox", ws.directory, ws.home, process.getuid!()),
  );
});

test("an agent that blocks for ever is killed at the idle limit, the thread is told, and the queue moves", async () => {
  await ws.writeConfig({ agents, limits: { idle: "500ms" } });
  await ws.send("idle", "blocks: go");
  const runs = await settled("idle");
  await ws.writeConfig({ agents });
  expect(runs.map(({ state, attempt }) => `${state} ${attempt}`)).toEqual(["failed 3", "failed 2", "failed 1"]);
  expect((await said("idle", "system")).join()).toContain("silent for 500ms");
  expect(await ask("after-idle", "blocks: QUICK")).toBe("answered");
});

test.for(["SIGTERM", "SIGKILL"] as const)(
  "after %s of the daemon, its run is retried and the next one runs",
  async (signal) => {
    const { printed: pid } = await begin(`${signal}-1`, "once: go");
    await ws.send(`${signal}-2`, "once: QUICK");
    await ws.daemon.stop(signal);
    await ws.serve("daemon");
    expect(isRunning(pid)).toBe(false);
    expect((await settled(`${signal}-1`)).map(({ state }) => state)).toEqual(["completed", "failed"]);
    await settled(`${signal}-2`);
    for (const thread of [`${signal}-1`, `${signal}-2`]) expect(await said(thread, "agent")).toEqual(["answered"]);
  },
);

test("after everything restarts between two turns, the second has the same folder and session", async () => {
  const first = JSON.parse(await ask("restart", "sessions: add ALPHA"));
  await ws.restart();
  const second = JSON.parse(await ask("restart", "sessions: add BRAVO"));
  expect(second).toEqual({ ...first, prompt: expect.stringContaining("BRAVO") });
  expect(second.prompt).not.toContain("ALPHA");
});

const NOBODY = { uid: 65534, gid: 65534 };
const canBeNobody = process.getuid?.() === 0 && spawnSync(process.execPath, ["--check", CLI], NOBODY).status === 0;

test.skipIf(!hasBubblewrap || !canBeNobody)(
  "the sandbox holds as well under an ordinary user's daemon",
  async (context) => {
    await ws.daemon.stop();
    const userHome = join(ws.root, "nobody");
    const [directory, home] = [join(userHome, "team"), join(userHome, ".crewline")];
    for (const folder of [directory, home]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(directory, ".env"), "NOTE=CANARY\n");
    writeFileSync(join(home, "daemon.yaml"), stringify({ name: "nobody" }));
    execFileSync("chown", ["-R", `${NOBODY.uid}:${NOBODY.gid}`, userHome]);
    for (const folder of [ws.root, ws.bin]) chmodSync(folder, 0o755);
    const env = { ...ws.env, HOME: userHome, CREWLINE_URL: ws.url };
    const daemon = spawn(process.execPath, [CLI, "daemon"], {
      ...NOBODY,
      cwd: directory,
      env,
      stdio: ["ignore", "ignore", "inherit"],
    });
    const exited = once(daemon, "exit");
    context.onTestFinished(async () => {
      daemon.kill("SIGINT");
      await exited;
    });
    await expectConfined("nobody", directory, home, NOBODY.uid);
  },
);

import { appendFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, type TestContext, test } from "vitest";
import which from "which";
import type { Claim } from "../../../core/protocol/claim.ts";
import { membersOf } from "../../../daemon/sandbox/process-tree.ts";
import { digest } from "../../../daemon/workdirs/records.ts";
import { setUpAgentCli } from "../../support/agent-clis.ts";
import { startGitRemote } from "../../support/git-remote.ts";
import { startHttpServer } from "../../support/http-server.ts";
import { startModel } from "../../support/model.ts";
import { agentOf, claimOf, commentOf, projectOf } from "../claims.ts";
import { createHost, isRunning, startScriptedBot, until } from "../scripted-bot.ts";
import { hasBubblewrap } from "../workdirs/workspace-host.ts";

const MCP_SERVER = join(import.meta.dirname, "../providers/mcp-server.js");

/** A daemon with one real CLI, whose model runs the command between « and », or else just answers. */
async function startHost(context: TestContext, name: "claude" | "codex", { warm = {}, agent: more = {} } = {}) {
  const model = await startModel(({ prompt, toolResults }) => {
    const shell = /«(.*)»/.exec(prompt)?.[1];
    return shell && toolResults.length === 0 ? { shell } : `Done. ${toolResults.join()}`;
  });
  context.onTestFinished(model.stop);
  const bot = await startScriptedBot(context);
  const userHome = mkdtempSync(join(tmpdir(), "crewline-user-"));
  context.onTestFinished(() => rmSync(userHome, { recursive: true, force: true }));
  const cli = setUpAgentCli(name, model.url, userHome);
  const host = createHost(context, bot, { env: cli.env, daemon: { slots: 1, warm } });
  symlinkSync(join(cli.path, name), join(host.bin, name));
  for (const program of ["bash", "bwrap"])
    symlinkSync(which.sync(program, { nothrow: true }) ?? "/", join(host.bin, program));
  const daemon = await host.start();
  const agent = agentOf({ ...cli.agent, command: undefined, sandbox: hasBubblewrap, ...more });
  const directory = join(host.home, "daemon/workspaces/default");
  const folder = join(directory, "environments");

  const pidsIn = (environment: string) =>
    membersOf({ mark: `${digest(directory)}/` })
      .filter(({ pid }) => proc(pid, "environ").includes(`CREWLINE_ENVIRONMENT=${join(folder, environment)}`))
      .map(({ pid }) => pid);
  const environments = () => (existsSync(folder) ? readdirSync(folder) : []);
  /** With `after`, a follow-up to that run. */
  async function say(body: string, after?: Claim, changes: Partial<Claim> = {}) {
    const { environment, session } = after ? { ...after, ...bot.state(after) } : ({} as Partial<Claim>);
    const wakes = [{ cause: "mention", comment: commentOf("1", body) } as const];
    const claim = claimOf({ agent, ...after, run: crypto.randomUUID(), environment, session, wakes, ...changes });
    const reply = await bot.reply(claim);
    const id: string = bot.state(claim).environment ?? environment;
    return { claim, reply, environment: id, pids: pidsIn(id), request: model.requests.at(-1)!.raw };
  }
  const spareBesides = async (...used: string[]) =>
    (await until(() => environments().find((id) => !used.includes(id) && pidsIn(id).length > 0))) as string;
  return { bot, model, daemon, agent, folder, userHome, say, pidsIn, environments, spareBesides };
}

function proc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

const arePaused = (pids: number[]) => pids.length > 0 && pids.every((pid) => /\) T /.test(proc(pid, "stat")));

describe.skipIf(process.platform !== "linux").concurrent("warm processes", () => {
  test.for(["claude", "codex"] as const)(
    "%s stays paused for its pair, and a spare serves the next",
    async (name, context) => {
      const { expect } = context;
      const remote = await startGitRemote({ files: { README: "hello" } });
      context.onTestFinished(() => remote.stop());
      const project = projectOf({ repos: [remote.url] });
      const { model, daemon, folder, say, pidsIn, environments, spareBesides } = await startHost(context, name);
      expect(environments()).toEqual([]);

      const first = await say("ALPHA «echo one»", undefined, { project });
      const spare = await spareBesides(first.environment);
      const [sparePid] = pidsIn(spare);
      const checkout = readdirSync(join(folder, spare, "workdir")).find((file) => !/^\.|\.md$/.test(file))!;
      expect(readFileSync(join(folder, spare, "workdir", checkout, "README"), "utf8")).toBe("hello");
      await until(() => arePaused(first.pids));
      expect(model.requests).toHaveLength(2);

      // The host has one slot, so neither of the two holds it.
      const second = await say("BRAVO", first.claim);
      expect(second.pids).toEqual(first.pids);
      expect(second.request).toContain("ALPHA");

      const other = await say("CHARLIE", undefined, { project });
      expect(other.environment).toBe(spare);
      expect(other.pids).toContain(sparePid);
      expect(other.request).not.toContain("ALPHA");

      await daemon.stop();
      expect([...second.pids, ...other.pids].filter(isRunning)).toEqual([]);
      expect(environments().sort()).toEqual([first.environment, spare].sort());
    },
  );

  test.for(["claude", "codex"] as const)(
    "%s is replaced unseen when it dies or leaves a child",
    async (name, context) => {
      const { expect } = context;
      const { model, say } = await startHost(context, name, { warm: { processes: 2 } });
      const first = await say("ALPHA");
      await until(() => arePaused(first.pids));
      // Codex's launcher is paused too, so it notices only when the next run wakes it.
      process.kill(first.pids.at(-1)!, "SIGKILL");

      const second = await say("BRAVO «sleep 600 > /dev/null 2>&1 & echo started»", first.claim);
      expect(second.reply).toContain("started");
      expect(second.request).toContain("ALPHA");
      expect(model.requests).toHaveLength(3);
      // A CLI that ends the command by itself may stay.
      expect(second.pids.filter((pid) => proc(pid, "cmdline").startsWith("sleep"))).toEqual([]);
    },
  );

  test("is not reused after a change of the agent, the session or the host's own settings", async (context) => {
    const { expect } = context;
    const mcp = { words: { command: [process.execPath, MCP_SERVER, "tell", "started"], env: {} } };
    const { agent, userHome, say } = await startHost(context, "codex", { agent: { mcp }, warm: { processes: 2 } });
    let last = await say("ALPHA «echo one»");
    // Its MCP server does not count as a leftover.
    expect(last.request).toContain("Tells the word");
    await until(() => arePaused(last.pids));
    const replaces = async (body: string, changes: Partial<Claim>) => {
      const { pids } = last;
      last = await say(body, last.claim, changes);
      expect(pids.length).toBeGreaterThan(0);
      expect(pids.filter(isRunning)).toEqual([]);
      return last.request;
    };
    const changed = { ...agent, mcp: {}, instructions: "Be TERSE." };
    expect(await replaces("BRAVO", { agent: changed })).toMatch(/ALPHA.*TERSE|TERSE.*ALPHA/s);
    expect(await replaces("CHARLIE", { session: undefined })).not.toContain("ALPHA");
    appendFileSync(join(userHome, ".codex/config.toml"), "stream_idle_timeout_ms = 90000\n");
    expect(await replaces("DELTA", {})).toContain("CHARLIE");
  });

  test("that could not reach an MCP server is reported, and not reused", async (context) => {
    const { expect } = context;
    const server = await startHttpServer();
    context.onTestFinished(() => server.close());
    const mcp = { docs: { url: `${server.url}/nothing`, headers: {}, internal: true } };
    const { bot, say } = await startHost(context, "claude", { agent: { mcp }, warm: { processes: 2 } });
    const first = await say("ALPHA");
    expect((await bot.outcome(first.claim)).warnings).toEqual([expect.stringContaining("the MCP server docs")]);
    await say("BRAVO", first.claim);
    expect(first.pids.length).toBeGreaterThan(0);
    expect(first.pids.filter(isRunning)).toEqual([]);
  });

  test.for([{ idle: "1s" }, { memory_mb: 1 }, { processes: 1 }])("are bounded by %o", async (warm, context) => {
    const { say, pidsIn } = await startHost(context, "claude", { warm });
    const { environment } = await say("ALPHA");
    if ("processes" in warm) await say("BRAVO");
    await context.expect.poll(() => pidsIn(environment)).toEqual([]);
  });
});

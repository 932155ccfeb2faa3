import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pino } from "pino";
import type { RunEvent } from "../../../core/protocol/run-events.ts";
import type { ProviderName } from "../../../core/providers.ts";
import { matchesAny } from "../../../daemon/host/variable-names.ts";
import { PROVIDERS } from "../../../daemon/providers/list.ts";
import type { ProviderSpec, TurnObserver } from "../../../daemon/providers/provider.ts";
import { sandboxProblem } from "../../../daemon/sandbox/bubblewrap.ts";
import { openWorkdirs } from "../../../daemon/workdirs/open-workdirs.ts";
import { type AgentCliName, setUpAgentCli } from "../../support/agent-clis.ts";
import { type Script, startModel } from "../../support/model.ts";

export const hasSandbox = (await sandboxProblem()) === undefined;

type Pair = Awaited<ReturnType<typeof openPair>>;
export type CliPair = Awaited<ReturnType<typeof openCliPair>>;
export type Started = Awaited<ReturnType<Pair["start"]>>;
export type Ended = Awaited<ReturnType<Started["turn"]>>;

interface StartOptions extends Partial<Pick<ProviderSpec, "mcp" | "session" | "brief">> {
  agent?: Partial<ProviderSpec["agent"]>;
  env?: Record<string, string | undefined>;
  sandbox?: boolean;
}

/** One environment, in which a provider's processes are started as the daemon starts them. */
export async function openPair(name: ProviderName) {
  const provider = PROVIDERS[name];
  const root = realpathSync(mkdtempSync(join(tmpdir(), "crewline-test-")));
  const [hostHome, bin] = [join(root, "user"), join(root, "bin")];
  for (const folder of [hostHome, bin]) mkdirSync(folder);
  const path = [bin, dirname(process.execPath), "/usr/bin", "/bin"];
  const log = pino({ level: process.env.TEST_LOG ?? "silent" });
  const home = join(hostHome, ".crewline");
  const settings = { home, configPath: join(home, "crewline.yaml"), envPath: join(home, ".env"), secrets: [] };
  const workdirs = await openWorkdirs({
    settings: { ...settings, env: { HOME: hostHome, PATH: process.env.PATH! } },
    directory: join(root, "workspace"),
    call: () => Promise.reject(new Error("There is no bot")),
    log,
  });
  const environment = workdirs.acquire();
  const defaults: StartOptions = { sandbox: false };
  const secrets: string[] = [];
  const onSecrets = (found: string[]) => secrets.push(...found);
  const closers: (() => Promise<void>)[] = [];

  async function start(options: StartOptions = {}) {
    const agent = { name: "coder", args: [], approvals: [], inherit_mcp: false, ...defaults.agent, ...options.agent };
    const variables = { PATH: path.join(":"), ...defaults.env, ...options.env };
    const env: Record<string, string> = JSON.parse(JSON.stringify(variables));
    const runtimeDirectory = mkdtempSync(join(root, "runtime-"));
    const sandbox = workdirs.sandbox({
      environment,
      agent: { sandbox: options.sandbox ?? defaults.sandbox!, command: agent.command },
      env,
      read: [runtimeDirectory, bin, import.meta.dirname, ...modulePaths()],
    });
    closers.push(sandbox.close);
    const { mcp = {}, session, brief = "" } = options;
    const host = { cwd: environment.workdir, home: environment.home, runtimeDirectory, hostHome, onSecrets };
    const started = await provider.start({ agent, env, mcp, session, brief, log, launch: sandbox.launch, ...host });
    closers.unshift(() => started.close());
    const events: RunEvent[] = [];

    async function turn(prompt: string, observer: Partial<TurnObserver> = {}) {
      events.length = 0;
      let announced: string | undefined;
      const result = await started.turn(prompt, {
        onEvent: (event) => events.push(event),
        onActivity() {},
        onSession: (id) => (announced = id),
        ...observer,
      });
      return { result, events: [...events], usage: usageOf(events), session: announced };
    }
    return { process: started, turn, events, sandbox };
  }

  async function close() {
    for (const closer of closers) await closer();
    await workdirs.stop();
    rmSync(root, { recursive: true, force: true });
  }
  return { provider, environment, cwd: environment.workdir, hostHome, bin, path, defaults, secrets, start, close };
}

/** A pair whose provider is the real CLI, sandboxed and logged in to a loopback model that follows `script`. */
export async function openCliPair(name: AgentCliName) {
  const pair = await openPair(name);
  let script: Script = () => "Hello.";
  const model = await startModel((request) => script(request));
  const cli = setUpAgentCli(name, model.url, pair.hostHome);
  pair.path.splice(1, 0, cli.path);
  const passed = ["HTTPS_PROXY", "NO_PROXY", ...pair.provider.loginVariables];
  const hostEnv = Object.fromEntries(Object.entries(cli.env).filter(([variable]) => matchesAny(passed, variable)));
  Object.assign(pair.defaults, {
    sandbox: true,
    agent: { model: cli.agent.model },
    env: { ...hostEnv, ...cli.agent.env },
  });
  return {
    ...pair,
    model,
    script(next: Script) {
      script = next;
    },
    async close() {
      await pair.close();
      await model.stop();
    },
  };
}

function usageOf(events: RunEvent[]) {
  const total = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, costUsd: 0 };
  for (const event of events) {
    if (event.type !== "usage") continue;
    for (const key of Object.keys(total) as (keyof typeof total)[]) total[key] += event.usage[key] ?? 0;
  }
  return total;
}

/** What the MCP server and the scripted agents beside this file import. */
function modulePaths() {
  return ["node_modules", "package.json"].map((name) => join(import.meta.dirname, "../../..", name));
}

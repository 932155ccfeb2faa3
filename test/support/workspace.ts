import { randomInt } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import which from "which";
import { stringify } from "yaml";
import { PACKAGE_ROOT } from "../../core/package.ts";
import type { RunView, ThreadView } from "../../core/protocol/api.ts";
import { createServerDatabase, hasPostgres, seedEmbeddedDatabase } from "./postgres.ts";

/** The built CLI. Run `npm run build` after changing the source. */
export const CLI = join(PACKAGE_ROOT, "dist/cli/main.js");

/** All that a workspace's PATH holds besides node, so that no test can reach an agent CLI on the machine. */
const PROGRAMS = "git sh bash bwrap env cat ls mkdir rm sleep grep sed head dirname basename uname id ps".split(" ");

type Env = Record<string, string | undefined>;
type Mode = "start" | "bot" | "daemon";

export interface WorkspaceOptions {
  /** `crewline.yaml`, as an object or as text. Unset: there is none. */
  config?: object | string;
  env?: Env;
  /** Unset: `server`, which starts faster, if `hasPostgres`. With `none`, the product creates the embedded one. */
  database?: "embedded" | "server" | "none";
  /** Keys of `daemon.yaml`, over a short drain and leave for all that a daemon beside the bot may do. */
  daemon?: object;
  /** More programs for PATH: name to path. */
  programs?: Record<string, string>;
  /** Files to write into the directory: name to content. */
  files?: Record<string, string | Uint8Array>;
  /** Makes `start()` run `bot` and `daemon` as two processes. */
  split?: boolean;
}

export type Workspace = Awaited<ReturnType<typeof createWorkspace>>;
export type Served = ReturnType<typeof launch>;

/** A running product. It is closed after the file's last test, or earlier by `close()`. */
export async function startWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const workspace = await createWorkspace(options);
  await workspace.start();
  return workspace;
}

/** A directory, a home and a port, with nothing running yet. */
export async function createWorkspace(options: WorkspaceOptions = {}) {
  const root = await realpath(await mkdtemp(join(tmpdir(), "crewline-")));
  const [directory, userHome, bin] = [join(root, "team"), join(root, "user"), join(root, "bin")];
  const home = join(userHome, ".crewline");
  for (const folder of [directory, home, bin]) await mkdir(folder, { recursive: true, mode: 0o700 });
  await linkPrograms(bin, options.programs);

  const database = options.database ?? (hasPostgres ? "server" : "embedded");
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env: Env = {
    PATH: bin,
    HOME: userHome,
    CREWLINE_PORT: String(port),
    CREWLINE_ADMIN_TOKEN: "admin-token-for-tests",
    CREWLINE_DAEMON_TOKEN: "daemon-token-for-tests",
    DATABASE_URL: database === "server" && !options.env?.DATABASE_URL ? await createServerDatabase() : undefined,
    ...options.env,
  };
  if (database === "embedded" && !env.DATABASE_URL) await seedEmbeddedDatabase(home);

  const configPath = join(directory, "crewline.yaml");
  const saveConfig = (config: object | string) =>
    writeFile(configPath, typeof config === "string" ? config : stringify(config));
  if (options.config !== undefined) await saveConfig(options.config);
  for (const [name, content] of Object.entries(options.files ?? {})) await writeFile(join(directory, name), content);

  const processes: Served[] = [];
  const newest = (...modes: Mode[]) => processes.findLast(({ mode }) => modes.includes(mode))!;

  const workspace = {
    /** `directory` is the working directory of every command; `home` is Crewline's, inside `userHome`. */
    ...{ root, directory, userHome, home, bin, configPath, port, url, env },
    /** The newest process that holds the bot, and the newest that holds a daemon. */
    get bot() {
      return newest("start", "bot");
    },
    get daemon() {
      return newest("start", "daemon");
    },
    async start(): Promise<void> {
      for (const mode of options.split ? (["bot", "daemon"] as const) : (["start"] as const)) await this.serve(mode);
    },
    /** Starts one process and waits until it is ready. A second daemon needs its own `CREWLINE_HOME`. */
    async serve(mode: Mode, more: { env?: Env; args?: string[] } = {}): Promise<Served> {
      const served = this.launch(mode, more);
      await served.waitFor(/Crewline is ready/);
      return served;
    },
    /** Starts one process without waiting for it. */
    launch(mode: Mode, more: { env?: Env; args?: string[] } = {}): Served {
      if (mode !== "bot") writeDaemonFile(more.env?.CREWLINE_HOME ?? env.CREWLINE_HOME ?? home, root, options.daemon);
      const served = launch(mode, more.args ?? [], directory, { ...env, ...more.env });
      processes.push(served);
      return served;
    },
    async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
      for (const served of processes.toReversed()) await served.stop(signal);
    },
    async restart(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
      await this.stop(signal);
      await this.start();
    },
    /** Runs a command to its end, whatever its exit code. */
    cli: (args: string[], more: { env?: Env; input?: string | Uint8Array; cwd?: string } = {}) =>
      execa(process.execPath, [CLI, ...args], {
        cwd: more.cwd ?? directory,
        env: { ...env, ...more.env },
        extendEnv: false,
        input: more.input ?? "",
        reject: false,
      }),
    /** Calls the API as the operator, and throws unless it answers 2xx. */
    async api(method: string, path: string, body?: unknown): Promise<any> {
      const response = await fetch(url + path, {
        method,
        headers: { authorization: `Bearer ${env.CREWLINE_ADMIN_TOKEN}`, "content-type": "application/json" },
        body: body === undefined ? undefined : JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
      return response.json();
    },
    send: (thread: string, body: string, more: object = {}): Promise<any> =>
      workspace.api("POST", "/api/comments", { thread, body, ...more }),
    thread: (ref: string): Promise<ThreadView> => workspace.api("GET", `/api/threads/${encodeURIComponent(ref)}`),
    /** Newest first. */
    runs: (ref?: string): Promise<RunView[]> =>
      workspace.api("GET", `/api/runs?${new URLSearchParams({ limit: "1000", ...(ref && { thread: ref }) })}`),
    /** Saves a changed configuration and, if a bot is running, waits until it has taken or refused it. */
    async writeConfig(config: object | string): Promise<void> {
      const bot: Served | undefined = this.bot;
      const from = bot?.output().length;
      await saveConfig(config);
      if (bot?.running()) await bot.waitFor(/configuration was (not )?reloaded/, from);
    },
    logs: (): string => processes.map((served) => `--- crewline ${served.mode}\n${served.output()}`).join("\n"),
    async close(): Promise<void> {
      await this.stop("SIGINT");
      await rm(root, { recursive: true, force: true, maxRetries: 5 });
      closed.add(workspace);
    },
  };
  workspaces.add(workspace);
  return workspace;
}

function launch(mode: Mode, args: string[], cwd: string, env: Env) {
  const options = { cwd, env, extendEnv: false, reject: false, buffer: false, all: true, stdin: "ignore" } as const;
  const child = execa(process.execPath, [CLI, mode, ...args], { ...options, forceKillAfterDelay: 20_000 });
  let output = "";
  let running = true;
  child.all.setEncoding("utf8").on("data", (chunk) => {
    output += chunk;
  });
  const exited = child.then(({ exitCode }) => {
    running = false;
    return exitCode;
  });
  return {
    mode,
    pid: child.pid!,
    /** Gives the exit code, or nothing after a kill. */
    exited,
    running: () => running,
    /** Stdout and stderr so far. */
    output: () => output,
    waitFor: (pattern: RegExp, from = 0) =>
      new Promise<void>((resolve, reject) => {
        const check = () => {
          if (!pattern.test(output.slice(from))) return;
          child.all.off("data", check);
          resolve();
        };
        child.all.on("data", check);
        check();
        exited.then(() => reject(new Error(`crewline ${mode} ended before printing ${pattern}:\n${output}`)));
      }),
    stop(signal: NodeJS.Signals = "SIGTERM") {
      if (running) child.kill(signal);
      return exited;
    },
  };
}

function writeDaemonFile(home: string, root: string, keys: object = {}): void {
  const path = join(home, "daemon.yaml");
  const allow = { sandbox: true, directory: [root], services: true, variables: ["*"] };
  mkdirSync(home, { recursive: true, mode: 0o700 });
  if (!existsSync(path)) writeFileSync(path, stringify({ drain: "1s", allow, ...keys }));
}

async function linkPrograms(bin: string, more: Record<string, string> = {}): Promise<void> {
  if (!existsSync(CLI)) throw new Error(`${CLI} is missing. Run \`npm run build\`.`);
  const found = PROGRAMS.map((name) => [name, which.sync(name, { nothrow: true })]);
  for (const [name, path] of Object.entries({ ...Object.fromEntries(found), node: process.execPath, ...more }))
    if (path) await symlink(path as string, join(bin, name));
}

/** Below the range that the kernel hands out, so that nothing takes the port before the bot does. */
async function freePort(): Promise<number> {
  const port = randomInt(11_000, 32_000);
  const server = createServer();
  const free = await new Promise((resolve) => {
    server.once("error", () => resolve(false)).listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
  return free ? port : freePort();
}

const workspaces = new Set<{ logs(): string; close(): Promise<void> }>();
const closed = new Set<object>();

// Benchmarks use this file too, outside vitest.
if (process.env.VITEST) {
  const { afterAll, afterEach } = await import("vitest");
  afterEach(({ task }) => {
    for (const workspace of workspaces) {
      if (task.result?.state === "fail") console.error(`Logs for "${task.name}":\n${workspace.logs().slice(-8000)}`);
      if (closed.has(workspace)) workspaces.delete(workspace);
    }
  });
  afterAll(() => Promise.all([...workspaces].map((workspace) => workspace.close())));
}

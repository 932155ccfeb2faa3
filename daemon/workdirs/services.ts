import { randomBytes } from "node:crypto";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import { execa } from "execa";
import { z } from "zod";
import { messageOf, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { endTree, MARK_VARIABLE } from "../sandbox/process-tree.ts";
import { namesIn, readRecord, writeRecord } from "./records.ts";

const TIME_LIMIT_MS = 10 * 60_000;
const DOWN_ATTEMPTS = 3;

const owedSchema = z.object({
  down: z.string(),
  cwd: z.string(),
  /** What `up` printed. Unset until it has succeeded. */
  variables: z.record(z.string(), z.string()).optional(),
  attempts: z.number().default(0),
});

export interface Services {
  start(
    commands: { up: string; down: string },
    signal: AbortSignal,
  ): Promise<{ variables: Record<string, string>; stop(): Promise<void> }>;
  /** Runs each `down` that a crash or an earlier failure left owing. */
  settle(): Promise<void>;
}

interface ServicesOptions {
  directory: string;
  cwd: string;
  env: Record<string, string | undefined>;
  log: Logger;
}

/** Runs the operator's commands, outside the sandbox. A `down` is on disk before its `up` starts. */
export function openServices({ directory, cwd, env, log }: ServicesOptions): Services {
  const active = new Set<string>();
  const recordOf = (name: string): string => join(directory, name, "owed.json");

  const run = async (name: string, command: string, options: RunOptions): Promise<string> => {
    // Files, not pipes: a server that `up` leaves running would hold a pipe open.
    const [stdout = "", stderr = ""] = ["stdout", "stderr"].map((stream) =>
      join(directory, name, `${options.step}.${stream}`),
    );
    const descriptors = [stdout, stderr].map((path) => openSync(path, "w", 0o600));
    const result = await execa("/bin/sh", ["-c", command], {
      cwd: existsSync(options.cwd) ? options.cwd : directory,
      env: { ...env, ...options.variables, CREWLINE_SERVICE: name, [MARK_VARIABLE]: name },
      stdio: ["ignore", descriptors[0] as 3, descriptors[1] as 4],
      ...{ extendEnv: false, detached: true, reject: false, timeout: TIME_LIMIT_MS, killSignal: "SIGKILL" },
      cancelSignal: options.signal,
    });
    for (const descriptor of descriptors) closeSync(descriptor);
    options.signal?.throwIfAborted();
    if (!result.failed) return readFileSync(stdout, "utf8");
    const ending = result.timedOut ? "took over 10 minutes" : `failed (${result.exitCode ?? result.signal})`;
    const said = readFileSync(stderr, "utf8").trim().slice(-1000);
    throw new UserError(`The project's \`services.${options.step}\` ${ending}. ${said}`.trim());
  };

  const stop = async (name: string): Promise<void> => {
    try {
      const owed = readRecord(recordOf(name), owedSchema);
      if (owed && owed.attempts < DOWN_ATTEMPTS) {
        // An `up` that is still going could start its service after `down` has looked.
        if (!owed.variables) await endTree({ mark: name });
        writeRecord(recordOf(name), { ...owed, attempts: owed.attempts + 1 }, { durable: true });
        await run(name, owed.down, { step: "down", cwd: owed.cwd, variables: owed.variables });
      } else {
        await endTree({ mark: name });
      }
      rmSync(join(directory, name), { recursive: true, force: true });
    } catch (error) {
      log.warn({ service: name }, `${messageOf(error)} It is tried ${DOWN_ATTEMPTS} times in all, an hour apart.`);
    } finally {
      active.delete(name);
    }
  };

  return {
    async start({ up, down }, signal) {
      const name = `crewline_${randomBytes(6).toString("hex")}`;
      active.add(name);
      try {
        mkdirSync(join(directory, name), { recursive: true, mode: 0o700 });
        writeRecord(recordOf(name), { down, cwd }, { durable: true });
        const variables = parse(await run(name, up, { step: "up", cwd, signal }));
        writeRecord(recordOf(name), { down, cwd, variables }, { durable: true });
        return { variables, stop: () => stop(name) };
      } catch (error) {
        await stop(name);
        throw error;
      }
    },
    async settle() {
      const owing = namesIn(directory).filter((name) => !active.has(name));
      for (const name of owing) active.add(name);
      await Promise.all(owing.map(stop));
    },
  };
}

interface RunOptions {
  step: "up" | "down";
  cwd: string;
  variables?: Record<string, string>;
  signal?: AbortSignal;
}

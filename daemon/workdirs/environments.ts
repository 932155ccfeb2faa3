import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { sandboxSchema } from "../../core/config/sandbox.ts";
import { openInjectedFiles } from "./injected-files.ts";
import { createInjector, type Injector } from "./injector.ts";
import { namesIn, readRecord, writeRecord } from "./records.ts";
import type { Trash } from "./trash.ts";

const checkoutSchema = z.object({
  repo: z.string(),
  path: z.string(),
  /** Where `push` publishes. Unset in a spare environment. */
  branch: z.string().optional(),
  /** The ref that the agent asked for, and the commit that Crewline last put the branch on. */
  ref: z.string().optional(),
  start: z.string().optional(),
  /** Commits that came to the remote from here. Only these may be pushed over. */
  pushed: z.array(z.string()).default([]),
  pull: z.object({ title: z.string(), body: z.string() }).optional(),
  /** The local directory that this is, or is a worktree of. */
  directory: z.string().optional(),
});
export type Checkout = z.infer<typeof checkoutSchema>;

const recordSchema = z.object({
  usedAt: z.number(),
  /** The last run's, for the questions that garbage collection asks git. */
  sandbox: sandboxSchema.default(true),
  /** Made ahead of a run, and not yet given to one. */
  spare: z.boolean().default(false),
  checkouts: z.array(checkoutSchema).default([]),
  /** For each folder in which `setup` was asked for, what it last ran on. */
  setups: z.record(z.string(), z.string()).default({}),
  /** Links in the private home to the project's caches. */
  caches: z.array(z.string()).default([]),
  artifactsRemoved: z.boolean().default(false),
  keptBecause: z.string().optional(),
});
type EnvironmentRecord = z.infer<typeof recordSchema>;

/** A sandbox can write `workdir`, `home`, `output` and `tmp`. The records and `logs` lie beside them, out of sight. */
export interface Environment {
  id: string;
  root: string;
  workdir: string;
  home: string;
  output: string;
  tmp: string;
  logs: string;
  files: Injector;
  record: EnvironmentRecord;
  save(): void;
  /** Ends one `acquire`. Garbage collection leaves an environment alone until all have ended. */
  release(): void;
  /** Releases it, and deletes it if no run ever used it. */
  discard(): void;
}

export interface Environments {
  /** The environment with this id, or a new one if there is none. */
  acquire(id?: string): Environment;
  ids(): string[];
  inUse(id: string): boolean;
  /** Opens one without holding it. Nothing if its record cannot be read. */
  peek(id: string): Environment | undefined;
}

const ID = /^[0-9a-f]{16}$/;
const RECENT_MS = 3_600_000;
const FOLDERS = ["workdir", "home", "output", "tmp", "logs"];

export function openEnvironments(directory: string, trash: Trash): Environments {
  const held = new Map<string, { environment: Environment; holders: number }>();

  const open = (id: string, record: EnvironmentRecord): Environment => {
    const root = join(directory, id);
    const [workdir, home] = [join(root, "workdir"), join(root, "home")];
    const environment: Environment = {
      ...{ id, root, workdir, home, record },
      ...{ output: join(root, "output"), tmp: join(root, "tmp"), logs: join(root, "logs") },
      files: createInjector({
        cwd: openInjectedFiles(workdir, join(root, "workdir-manifest.json")),
        home: openInjectedFiles(home, join(root, "home-manifest.json")),
      }),
      save: () => writeRecord(join(root, "record.json"), record),
      release() {
        const hold = held.get(id);
        if (!hold || --hold.holders > 0) return;
        held.delete(id);
        record.usedAt = Date.now();
        if (existsSync(root)) environment.save();
      },
      discard() {
        environment.release();
        if (record.spare && !held.has(id)) trash.put(directory, id);
      },
    };
    return environment;
  };

  const peek = (id: string): Environment | undefined => {
    const record = ID.test(id) ? readEnvironmentRecord(join(directory, id)) : undefined;
    return record && (held.get(id)?.environment ?? open(id, record));
  };

  return {
    acquire(id) {
      const environment =
        (id && peek(id)) || open(randomBytes(8).toString("hex"), recordSchema.parse({ usedAt: 0, spare: true }));
      for (const folder of FOLDERS) mkdirSync(join(environment.root, folder), { recursive: true, mode: 0o700 });
      const { usedAt, artifactsRemoved, keptBecause } = environment.record;
      Object.assign(environment.record, { usedAt: Date.now(), artifactsRemoved: false, keptBecause: undefined });
      // A quick follow-up should not wait for a write that `release` will make anyway.
      if (Date.now() - usedAt > RECENT_MS || artifactsRemoved || keptBecause) environment.save();
      held.set(environment.id, { environment, holders: (held.get(environment.id)?.holders ?? 0) + 1 });
      return environment;
    },
    ids: () => namesIn(directory).filter((name) => ID.test(name)),
    inUse: (id) => held.has(id),
    peek,
  };
}

/** Environments that are past their time but hold work, for `crewline doctor`. `directory` is the workspace's. */
export function keptEnvironments(directory: string): { workdir: string; reason: string }[] {
  return namesIn(join(directory, "environments")).flatMap((id) => {
    const root = join(directory, "environments", id);
    const reason = readEnvironmentRecord(root)?.keptBecause;
    return reason ? [{ workdir: join(root, "workdir"), reason }] : [];
  });
}

function readEnvironmentRecord(root: string): EnvironmentRecord | undefined {
  return readRecord(join(root, "record.json"), recordSchema);
}

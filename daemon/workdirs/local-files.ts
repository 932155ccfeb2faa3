import { mkdirSync, rmSync } from "node:fs";
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import { insertBlock, removeBlock, STRIP_BLOCK_SCRIPT } from "./brief-block.ts";
import type { Environment } from "./environments.ts";
import { openInjectedFiles } from "./injected-files.ts";
import { createInjector, type Injector } from "./injector.ts";
import { workingTreeOf } from "./local-directory.ts";
import { readRecord, writeRecord } from "./records.ts";
import { readInside, readLinkInside, removeInside, statInside, writeInside } from "./safe-files.ts";

/** The group of files in the private home that hide Crewline's from the agent's git. */
export const GIT_SETTINGS = "git";

const visitSchema = z.object({
  directory: z.string(),
  environment: z.string(),
  brief: z.object({ path: z.string(), existed: z.boolean(), inserted: z.string(), replaced: z.string() }).optional(),
  /** An empty file that keeps the agent from making one of that name. */
  placeholder: z.string().optional(),
});
export type Visit = z.infer<typeof visitSchema>;

/** An injector for a user's directory. All that `restoreDirectory` needs is on disk in `journal` before any change. */
export function injectIntoDirectory(
  directory: string,
  journal: string,
  environment: Environment,
  placeholder?: string,
): Injector {
  mkdirSync(journal, { recursive: true, mode: 0o700 });
  const visit: Visit = { directory, environment: environment.id, placeholder };
  const save = (): void => writeRecord(join(journal, "visit.json"), visit, { durable: true });
  save();
  if (placeholder) writeInside(directory, placeholder, "", { mode: 0o600 });
  const cwd = openInjectedFiles(directory, join(journal, "manifest.json"), { usersFolder: true });
  const injector = createInjector({ cwd, home: environment.files.places.home });

  const top = workingTreeOf(directory) ?? directory;

  const hideFromGit = (): void => {
    const { brief } = visit;
    const ours = [
      ...cwd.paths(),
      ...(brief && !brief.existed ? [brief.path] : []),
      ...(placeholder ? [placeholder] : []),
    ];
    const pattern = (path: string): string => `/${relative(top, join(directory, path)).replace(/[^\w./-]/gu, "?")}`;
    const filter = JSON.stringify(`'${process.execPath}' -e '${STRIP_BLOCK_SCRIPT}'`);
    injector.places.home.put(GIT_SETTINGS, [
      { path: ".config/git/ignore", content: ours.map(pattern).join("\n") },
      { path: ".config/git/attributes", content: brief ? `${pattern(brief.path)} filter=crewline` : "" },
      { path: ".config/git/config", content: `[filter "crewline"]\nclean = ${filter}\n` },
    ]);
  };

  return {
    places: injector.places,
    brief(file, brief) {
      restoreBrief(visit);
      const path = throughAlias(directory, file);
      const original = readInside(directory, path);
      if (!original && statInside(directory, path)) refuse(directory, path, "is not a plain file");
      const { text, edit } = insertBlock(original?.toString("latin1") ?? "", brief);
      visit.brief = { path, existed: original !== undefined, ...edit };
      save();
      rewrite(directory, path, text);
      hideFromGit();
    },
    put(group, files) {
      injector.put(group, files);
      hideFromGit();
    },
    async skills(folder, skills) {
      const inDirectory = folder.under === "cwd" && skills.length > 0;
      const path = inDirectory ? throughAlias(directory, folder.path) : folder.path;
      const names = await injector.skills({ ...folder, path }, skills);
      hideFromGit();
      return names;
    },
  };
}

export function readVisit(journal: string): Visit | undefined {
  return readRecord(join(journal, "visit.json"), visitSchema);
}

/** Takes out all that a journal lists, after a run or a crash. Safe to repeat. */
export function restoreDirectory(journal: string): Visit | undefined {
  const visit = readVisit(journal);
  if (visit) {
    restoreBrief(visit);
    const { directory, placeholder } = visit;
    if (placeholder && statInside(directory, placeholder)?.size === 0n) removeInside(directory, placeholder);
    const files = openInjectedFiles(visit.directory, join(journal, "manifest.json"), { usersFolder: true });
    for (const group of files.groups()) files.put(group, []);
  }
  rmSync(journal, { recursive: true, force: true });
  return visit;
}

function restoreBrief({ directory, brief }: Visit): void {
  const current = brief && readInside(directory, brief.path)?.toString("latin1");
  if (!brief || current === undefined) return;
  const restored = removeBlock(current, brief);
  if (restored === "" && !brief.existed) removeInside(directory, brief.path);
  else if (restored !== current) rewrite(directory, brief.path, restored);
}

function rewrite(directory: string, path: string, text: string): void {
  const stats = statInside(directory, path);
  const like = stats && { mode: Number(stats.mode) & 0o777, owner: { uid: Number(stats.uid), gid: Number(stats.gid) } };
  writeInside(directory, path, Buffer.from(text, "latin1"), like);
}

/**
 * Repositories often link `CLAUDE.md` to `AGENTS.md`, or `.claude/skills` to `.agents/skills`. Such a link, to the same
 * kind of thing in the same directory, is read and its target used by name. Any other link on the way is refused.
 */
function throughAlias(directory: string, path: string): string {
  const link = readLinkInside(directory, path);
  const target = link === undefined ? path : relative(directory, resolve(directory, dirname(path), link));
  const sameKind = extname(path) ? extname(target) === extname(path) : basename(target) === basename(path);
  const names = target.split("/");
  if (!sameKind || names.includes("..") || names.includes(".git")) refuse(directory, path, `is a link to ${link}`);
  const folders = names.map((_, index) => names.slice(0, index + 1).join("/")).slice(0, extname(path) ? -1 : undefined);
  const blocked = folders.find((folder) => statInside(directory, folder)?.isDirectory() === false);
  if (blocked) refuse(directory, blocked, "is not a plain folder");
  return target;
}

function refuse(directory: string, path: string, problem: string): never {
  throw new UserError(
    `Crewline needs to write to ${join(directory, path)}, which ${problem}. ` +
      "Replace or remove it, or set `worktree: true` on the project.",
  );
}

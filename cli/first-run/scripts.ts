import { execFile } from "node:child_process";
import { lstatSync, readdirSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { mentionLink } from "../../core/mention-links.ts";

const MAX_FILES = 20_000;

/** Delegates when a person asks, and sums up when the members report. */
export function lead(prompt: string): string {
  const delivered = prompt.slice(prompt.lastIndexOf("## Act on this"));
  const reports = [...delivered.matchAll(/<comment [^>]*author="([^"]*)" kind="(?:agent|system)"[^>]*>\s*(.*)/g)];
  if (reports.length === 0)
    return [
      "I am a script, not a model, so whatever you ask, I have this directory surveyed.",
      `${mentionLink("agent", "files")} count its files. ${mentionLink("agent", "history")} read its git history.`,
    ].join("\n");
  return [
    "The reports are in:",
    ...reports.map(([, author, headline]) => `- ${author}: ${headline}`),
    "",
    "We are all scripts. For real work, give an agent in crewline.yaml a provider such as claude or codex.",
  ].join("\n");
}

export async function files(directory: string): Promise<string> {
  const tracked = await git(directory, "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  const paths = tracked ? tracked.split("\0").filter(Boolean) : listFiles(directory);
  const kinds = new Map<string, number>();
  let [count, bytes] = [0, 0];
  for (const path of paths.slice(0, MAX_FILES)) {
    const stats = orNothing(() => lstatSync(join(directory, path)));
    if (!stats?.isFile()) continue;
    const kind = extname(path).toLowerCase() || basename(path);
    kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
    count += 1;
    bytes += stats.size;
  }
  const commonest = [...kinds].sort((a, b) => b[1] - a[1]).slice(0, 5);
  const amount = `${paths.length > MAX_FILES ? "over " : ""}${counted(count, "file")}`;
  return [
    `${code(basename(resolve(directory)) || "/")} holds ${amount}, ${Math.ceil(bytes / 1024).toLocaleString("en")} KiB in all.`,
    ...(count > 0 ? [`Most common: ${commonest.map(([kind, times]) => `${code(kind)} (${times})`).join(", ")}.`] : []),
    "(I am a script.)",
  ].join("\n");
}

export async function history(directory: string): Promise<string> {
  const [total, latest] = await Promise.all([
    git(directory, "rev-list", "--count", "HEAD"),
    git(directory, "log", "-3", "--no-show-signature", "--format=%as %s"),
  ]);
  if (!total || !latest) return "This directory has no git history.\n(I am a script.)";
  const commits = latest.trimEnd().split("\n");
  return [
    `It has ${counted(Number(total), "commit")}, the latest on ${latest.slice(0, 10)}.`,
    ...commits.map((commit) => `- ${code(commit)}`),
    "",
    "(I am a script.)",
  ].join("\n");
}

/** Gives nothing where there is no repository, or no git. */
async function git(directory: string, ...args: string[]): Promise<string | undefined> {
  const running = promisify(execFile)("git", ["-C", directory, "-c", "core.fsmonitor=", ...args], {
    maxBuffer: 2 ** 27,
  });
  return (await running.catch(() => undefined))?.stdout;
}

/** Stops soon after the limit, since the directory may be someone's whole home. */
function listFiles(directory: string): string[] {
  const paths: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    if (paths.length > MAX_FILES) break;
    for (const entry of orNothing(() => readdirSync(join(directory, folder), { withFileTypes: true })) ?? []) {
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      (entry.isDirectory() ? folders : paths).push(join(folder, entry.name));
    }
  }
  return paths;
}

function orNothing<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Nothing in code is routed, so a file name or a commit's subject cannot wake an agent. */
function code(text: string): string {
  return `\`${text.replace(/[`\p{Cc}]/gu, " ").slice(0, 120)}\``;
}

function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

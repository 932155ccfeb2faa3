import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { insertBlock, removeBlock } from "../../../daemon/workdirs/brief-block.ts";
import { checkDirectory } from "../../../daemon/workdirs/local-directory.ts";
import { injectIntoDirectory, restoreDirectory } from "../../../daemon/workdirs/local-files.ts";
import { scratchFolder, writeFiles } from "./scratch.ts";
import { hasBubblewrap, startHost, startHostWithRemote } from "./workspace-host.ts";

const [BEGIN, , END] = insertBlock("", "x").text.split("\n") as [string, string, string];
const pieces = fc.oneof(
  fc.constantFrom("\n", "\r\n", "\r", "\xef\xbb\xbf", "\xff\xfe", "\0", "$&", "text", BEGIN, END),
  fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("latin1")),
);
const anyFile = fc.array(pieces).map((parts) => parts.join(""));
const tree = (folder: string) => readdirSync(folder, { recursive: true }).sort();
const review = { name: "review", hash: "1", load: async () => [{ path: "SKILL.md", content: "ours" }] };

function repository(files: Record<string, string>) {
  const directory = scratchFolder(files);
  const identity = ["-c", "user.name=Pat", "-c", "user.email=pat@example.com"];
  const git = (...args: string[]) => execaSync("git", [...identity, ...args], { cwd: directory }).stdout;
  for (const command of ["init -b main", "add -A", "commit -m Start"]) git(...command.split(" "));
  return { directory, git };
}

test("removing the block gives back any original text", () => {
  fc.assert(
    fc.property(anyFile, anyFile, (original, brief) => {
      const { text, edit } = insertBlock(original, brief);
      expect(text).toContain(edit.inserted);
      expect(removeBlock(text, edit)).toBe(original);
      // A crash may come after the journal is written and before the file is.
      expect(removeBlock(original, edit)).toBe(original);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("any original file, or its absence, is restored from the journal alone", async () => {
  const environment = (await startHost()).workdirs.acquire();
  const [directory, journal] = [scratchFolder(), scratchFolder()];
  const file = join(directory, "CLAUDE.md");
  fc.assert(
    fc.property(fc.option(anyFile), (original) => {
      rmSync(file, { force: true });
      if (original !== null) writeFileSync(file, original, "latin1");
      injectIntoDirectory(directory, journal, environment).brief("CLAUDE.md", "Grüße");
      expect(readFileSync(file, "utf8")).toContain("\nGrüße\n");
      restoreDirectory(journal);
      expect(existsSync(file) ? readFileSync(file, "latin1") : null).toBe(original);
    }),
    { seed: 2, numRuns: 25, examples: [[""], [null], ["a\r\nb"]] },
  );
});

test.each<[string, string, (text: string) => string, string]>([
  ["above", "rules\n", (text) => `new\n${text}`, "new\nrules\n"],
  ["below", "rules\n", (text) => `${text}new\n`, "rules\nnew\n"],
  ["below, with no final newline before", "rules", (text) => `${text}new`, "rules\nnew"],
  ["inside", "rules\n", (text) => text.replace("brief", "changed"), "rules\n"],
  ["to the line endings", "rules\n", (text) => text.replaceAll("\n", "\r\n"), "rules\r\n"],
  ["that replaces the file", "rules\n", () => "all new", "all new"],
])("after an edit %s, the block goes and the rest stays", (_name, original, change, expected) => {
  const { text, edit } = insertBlock(original, "brief");
  expect(removeBlock(change(text), edit)).toBe(expected);
});

test.each(["its end", "a crash"])("a user's files are untouched by a run and %s", async (ending) => {
  const host = await startHost();
  const theirs = { "AGENTS.md": "a\r\nb", ".agents/skills/review/SKILL.md": "theirs", ".agent_context/a": "theirs" };
  const directory = scratchFolder({ ...theirs, ".claude/settings.json": "" });
  symlinkSync("AGENTS.md", join(directory, "CLAUDE.md"));
  symlinkSync("../.agents/skills", join(directory, ".claude/skills"));
  chmodSync(join(directory, "AGENTS.md"), 0o600);
  const before = tree(directory);

  const { work, sh, end } = await host.begin({ project: { directory } });
  work.files.brief("CLAUDE.md", "the brief");
  const context = [".agent_context/a", ".agent_context/b", ".crewline/project/c"];
  work.files.put(
    "context",
    context.map((path) => ({ path, content: "ours" })),
  );
  await work.files.skills({ under: "cwd", path: ".claude/skills" }, [review]);
  expect(await sh("grep -c 'the brief' CLAUDE.md; cat .agent_context/* .claude/skills/review-crewline/*")).toBe(
    "1\ntheirsoursours",
  );
  await sh("touch .crewline/kept");
  await (ending === "a crash" ? host.reopen() : end());

  expect(tree(directory)).toEqual([...before, ".crewline", ".crewline/kept"].sort());
  for (const [path, content] of Object.entries(theirs))
    expect(readFileSync(join(directory, path), "utf8")).toBe(content);
  expect(readlinkSync(join(directory, "CLAUDE.md"))).toBe("AGENTS.md");
  expect(statSync(join(directory, "AGENTS.md")).mode & 0o777).toBe(0o600);
});

test.each(["../outside.md", ".env", ".git/notes.md"])("a brief file that links to %s is refused", async (target) => {
  const directory = scratchFolder();
  symlinkSync(target, join(directory, "CLAUDE.md"));
  const { work } = await (await startHost()).begin({ project: { directory } });
  expect(() => work.files.brief("CLAUDE.md", "brief")).toThrow(`is a link to ${target}`);
});

test("unfit directories are refused, also behind a link", () => {
  const root = scratchFolder({ "user/.crewline/x/y": "", "user/code/file": "" });
  const host = { userHome: join(root, "user"), crewlineHome: join(root, "user/.crewline") };
  symlinkSync("/etc", join(root, "link"));
  const refused = {
    "is not an absolute path": ["code", "~/code"],
    "does not exist": [join(root, "nothing")],
    "is not a directory": [join(root, "user/code/file")],
    "root or home": ["/", host.userHome, root, join(root, "user/code/..")],
    system: ["/etc", "/usr/lib", "/var", join(root, "link")],
    "Crewline's own home": [host.crewlineHome, join(host.crewlineHome, "x")],
  };
  for (const [problem, paths] of Object.entries(refused)) {
    for (const path of paths) expect(() => checkDirectory(path, host)).toThrow(problem);
  }
  expect(checkDirectory(join(root, "user/code/"), host)).toBe(join(root, "user/code"));
});

test("runs take turns on the real path; a waiting one can be cancelled; a leader does not wait", async () => {
  const host = await startHost();
  const directory = scratchFolder({ file: "seen" });
  const alias = join(scratchFolder(), "alias");
  symlinkSync(directory, alias);
  const onWaiting = vi.fn();
  const first = await host.begin({ project: { directory }, onWaiting });
  const cancel = new AbortController();
  const cancelled = host.begin({ project: { directory }, onWaiting, signal: cancel.signal });
  const started = vi.fn();
  const third = host.begin({ project: { directory: alias }, onWaiting }).finally(started);
  cancel.abort(new Error("cancelled"));
  await expect(cancelled).rejects.toThrow("cancelled");

  const leader = await host.begin({ project: { directory }, onWaiting, claim: { role: "leader" } });
  expect(await leader.sh("cat file")).toBe("seen");
  expect(leader.work.cwd).toBe(leader.environment.workdir);
  expect([onWaiting.mock.calls.length, started.mock.calls.length]).toEqual([2, 0]);
  await first.end();
  expect((await third).work.cwd).toBe(directory);
});

test.each([true, false])("injected files reach no commit (brief file tracked: %s)", async (tracked) => {
  const { directory, git } = repository(tracked ? { "CLAUDE.md": "rules" } : { "README.md": "" });
  const { work, commit, end, sh, environment } = await (await startHost()).begin({ project: { directory } });
  work.files.brief("CLAUDE.md", "the brief");
  work.files.put("context", [{ path: ".agent_context/a [1].md", content: "" }]);
  await work.injected();
  expect(await sh("git status --porcelain")).toBe("");
  await commit("work");
  await end();
  expect(existsSync(join(environment.home, ".config/git"))).toBe(false);
  expect(git("show", "--name-only", "--format=")).toBe("work");
  expect(git("diff", "HEAD")).toBe("");
  expect(git("status", "--porcelain")).toBe("");
});

test("in one package of a monorepo, injected files reach no commit, or the agent is told that it has no git", async () => {
  const { directory, git } = repository({ "web/README.md": "" });
  const [host, project] = [await startHost(), { directory: join(directory, "web") }];
  const { work, commit, end } = await host.begin({ project, agent: { sandbox: false } });
  work.files.brief("CLAUDE.md", "the brief");
  await commit("work");
  await end();
  expect(git("show", "--name-only", "--format=")).toBe("web/work");
  if (hasBubblewrap)
    expect((await host.begin({ project })).work.notes).toEqual([expect.stringContaining("Git does not work")]);
});

test.skipIf(!hasBubblewrap)("git's hooks and settings and Crewline's own files there cannot be changed", async () => {
  const host = await startHost();
  const { directory } = repository({ "crewline.yaml": "agents: {}" });
  writeFiles(directory, { ".env": "canary" });
  Object.assign(host.settings, { configPath: join(directory, "crewline.yaml"), envPath: join(directory, ".env") });
  const { sh } = await host.begin({ project: { directory } });
  const attempts = [
    "touch .git/hooks/pre-commit",
    "git config core.pager x",
    "mv .git x",
    "touch crewline.yaml",
    "grep canary .env",
  ];
  expect(await sh(attempts.map((attempt) => `if ${attempt}; then echo "${attempt}"; fi`).join("; "))).toBe("");
});

test("with worktrees, runs commit side by side and leave the directory as it is", async () => {
  const host = await startHost();
  const { directory, git } = repository({ "README.md": "" });
  const project = { directory, worktree: true };
  const runs = await Promise.all(["dev", "qa"].map((name) => host.begin({ project, name })));
  for (const { commit, claim, work } of runs) {
    await commit(claim.agent.name);
    expect(git("log", "--format=%s", work.checkouts[0]!.branch!)).toBe(`Add ${claim.agent.name}\nStart`);
  }
  expect(readdirSync(directory).sort()).toEqual([".git", "README.md"]);
  expect(await (await host.begin({ project, name: "dev" })).sh("cat dev")).toBe("dev");
});

test("work in a directory is pushed to the run's own branch", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const directory = scratchFolder();
  execaSync("git", ["clone", remote.path, directory]);
  await remote.commit("main", { later: "" });
  const { work, commit } = await host.begin({ project: { ...project, directory } });
  await commit("work");
  const { branch } = await work.push({ cwd: directory });
  expect(await remote.git("log", "--format=%s", branch)).toBe("Add work\nStart");
});

test("a directory that is its own repository is not pushed to", async () => {
  const { directory } = repository({ "README.md": "" });
  const { work } = await (await startHost()).begin({ project: { directory, repos: [directory] } });
  await expect(work.push({ cwd: directory })).rejects.toThrow("nowhere else to push");
});

test("a directory that an agent swapped for a link is refused", async () => {
  const host = await startHost();
  const directory = scratchFolder();
  const outer = await host.begin({ project: { directory } });
  await outer.sh(`ln -s ${scratchFolder()} web`);
  await outer.end();
  await expect(host.begin({ project: { directory: join(directory, "web") } })).rejects.toThrow("links out of");
});

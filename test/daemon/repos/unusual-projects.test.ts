import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { startGitRemote } from "../../support/git-remote.ts";
import { scratchFolder } from "../workdirs/scratch.ts";
import { hasBubblewrap, startHostWithRemote } from "../workdirs/workspace-host.ts";

function cloneOf(url: string, ...options: string[]) {
  const directory = join(scratchFolder(), "shop");
  execaSync("git", ["clone", ...options, url, directory]);
  return { directory, git: (...args: string[]) => execaSync("git", args, { cwd: directory }).stdout };
}

test("a shallow clone serves as a repository", async () => {
  const { host, remote } = await startHostWithRemote();
  await remote.commit("main", { later: "here" });
  const { directory, git } = cloneOf(`file://${remote.path}`, "--depth=1");
  const { sh, commit, work, path } = await host.begin({ project: { repos: [directory] } });
  expect(await sh("cat later")).toBe("here");
  await commit("work");
  expect(git("show", `${(await work.push({ cwd: path })).branch}:work`)).toBe("work");
});

test("a remote whose HEAD names no branch is checked out on its only one; a wrong `base` is named", async () => {
  const { host, remote, project } = await startHostWithRemote({ branch: "trunk" });
  await remote.git("symbolic-ref", "HEAD", "refs/heads/master");
  expect(await (await host.begin({ project })).sh("cat README.md")).toBe("# Shop");
  const { work } = await host.begin({ project: { ...project, base: "devlop" } });
  expect(work.warnings).toEqual([expect.stringContaining('no branch "devlop". Set the project\'s `base`')]);
});

test("a person's commit is not pushed over where the agent's branch has become the default", async () => {
  const { host, remote, project } = await startHostWithRemote({ files: null });
  const { commit, work, path } = await host.begin({ project });
  await commit("first");
  const { branch } = await work.push({ cwd: path });
  await remote.git("symbolic-ref", "HEAD", `refs/heads/${branch}`);
  await remote.commit(branch, { theirs: "" });
  await commit("second");
  await expect(work.push({ cwd: path })).rejects.toThrow("commits by someone else");
});

test.each(["repos", "directory"])("after a change to `%s` of the same name, earlier work is set aside", async (key) => {
  const { host, project } = await startHostWithRemote();
  const moved = await startGitRemote({ name: "newco/shop", files: { "README.md": "# Moved\n" } });
  onTestFinished(moved.stop);
  const first = await host.begin({ project });
  await first.commit("work");
  await first.end();

  const changed =
    key === "repos" ? { repos: [moved.url] } : { directory: cloneOf(moved.path).directory, worktree: true };
  const { sh, work, environment } = await host.begin({ project: changed, environment: first.id });
  expect(await sh("git status --short 2>&1; git show HEAD:README.md")).toBe("# Moved");
  const saved = join(environment.workdir, readdirSync(environment.workdir).find((name) => name !== "shop")!);
  expect(readFileSync(join(saved, "work"), "utf8")).toBe("work\n");
  expect(work.warnings).toEqual([expect.stringContaining(saved)]);
});

test("a worktree starts from a `base` that only the remote has", async () => {
  const { host, remote } = await startHostWithRemote();
  await remote.commit("develop", { file: "next" });
  const project = { directory: cloneOf(remote.path).directory, worktree: true };
  expect(await (await host.begin({ project: { ...project, base: "develop" } })).sh("cat file")).toBe("next");
  await expect(host.begin({ project: { ...project, base: "devlop" }, name: "qa" })).rejects.toThrow("no branch devlop");
});

test.skipIf(!hasBubblewrap)("`git worktree prune` breaks neither the owner's worktrees nor other pairs'", async () => {
  const { host, remote } = await startHostWithRemote();
  const { directory, git } = cloneOf(remote.path);
  git("worktree", "add", "../mine");
  const project = { directory, worktree: true };
  const dev = await host.begin({ project, name: "dev" });
  const qa = await host.begin({ project, name: "qa" });
  await dev.sh("git worktree prune");
  await qa.commit("work");
  expect(git("-C", "../mine", "branch", "--show-current")).toBe("mine");

  await Promise.all([dev.end(), qa.end()]);
  host.bot["environments.lookup"] = () => [];
  await host.workdirs.collect(Date.now() + 73 * 3_600_000);
  git("worktree", "prune");
  expect(git("worktree", "list").split("\n")).toHaveLength(2);
});

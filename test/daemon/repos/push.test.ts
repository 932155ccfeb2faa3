import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { UserError } from "../../../core/errors.ts";
import { scratchFolder, writeFiles } from "../workdirs/scratch.ts";
import { hasBubblewrap, startHostWithRemote } from "../workdirs/workspace-host.ts";

test("a push borrows a fresh login, which is left nowhere", async () => {
  const { host, remote, project } = await startHostWithRemote({ login: { username: "bot", password: "lent-first" } });
  writeFiles(host.root, { "user/.gitconfig": "[credential]\nhelper = store" });
  host.bot["repo.credential"] = () => remote.login;
  const identity = { name: "Crew", email: "crew@example.com" };
  const { work, path, commit, claim } = await host.begin({ project: { ...project, commit_identity: identity } });
  await commit("work");
  remote.login = { username: "bot", password: "lent-second %s\\n$x" };
  const pushed = await work.push({ cwd: path });
  expect(await remote.git("log", "-1", "--format=%H %an %ce", pushed.branch)).toBe(
    `${pushed.commit} Crew crew@example.com`,
  );
  expect(host.calls.at(-1)).toEqual({
    name: "run.pushed",
    params: { run: claim.run, repo: remote.url, branch: pushed.branch },
  });
  expect((await execa("grep", ["-rl", "lent-", host.root], { reject: false })).stdout).toBe("");
});

test("a run that the bot does not let write pushes nothing, also where the host's login would do", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const { work, path, commit, sh } = await host.begin({ project });
  await commit("work");
  host.bot["repo.credential"] = ({ access }) =>
    access === "push" ? Promise.reject(new UserError("Read-only.")) : null;
  await expect(work.push({ cwd: path })).rejects.toThrow("Read-only.");
  await expect(sh("git push origin HEAD")).rejects.toThrow("crewline repo push");
  expect(await remote.git("branch")).toBe("* main");
});

test("an agent may rewrite what it pushed, and never a person's commits", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const { work, path, commit, sh } = await host.begin({ project });
  const push = () => work.push({ cwd: path });
  await sh("git checkout -q main");
  await commit("one");
  const { branch } = await push();
  await sh("git commit -q --amend -m Amended");
  await push();
  expect(await remote.git("log", "--format=%s", branch)).toBe("Amended\nStart");
  expect(await remote.git("log", "--format=%s", "main")).toBe("Start");

  await remote.commit(branch, { theirs: "theirs" });
  await commit("two");
  await expect(push()).rejects.toThrow("commits by someone else");
  await sh(`git pull -q --no-rebase origin ${branch}`);
  await push();
  await sh("git reset -q --hard HEAD~1");
  await expect(push()).rejects.toThrow("commits by someone else");
  expect(await remote.git("show", `${branch}:two`, `${branch}:theirs`)).toBe("two\ntheirs");
});

test("a pair whose workdir is gone goes on from its pushed branch", async () => {
  const { host, project } = await startHostWithRemote();
  const first = await host.begin({ project });
  await first.commit("work");
  await first.work.push({ cwd: first.path });
  expect(await (await host.begin({ project })).sh("cat work")).toBe("work");
});

test("the default branch is not pushed to, even as a pull request's head", async () => {
  const { host, remote, project } = await startHostWithRemote();
  await remote.git("update-ref", "refs/pull/1/head", "main");
  const pull = { repo: remote.url, base: "release", branch: "main", fetchRef: "refs/pull/1/head", fork: false };
  const { work, path, commit } = await host.begin({ project, pull });
  await commit("work");
  await expect(work.push({ cwd: path })).rejects.toThrow("a main branch");
});

test("an empty repository can be checked out and get its first commit", async () => {
  const { host, remote, project } = await startHostWithRemote({ files: null });
  const { work, path, commit } = await host.begin({ project });
  await work.checkout({ url: "shop" });
  await expect(work.push({ cwd: path })).rejects.toThrow("no commit to push");
  await commit("first");
  await expect(work.openPull({ cwd: path })).rejects.toThrow("no other branch for a pull request");
  expect(await remote.git("show", `${work.checkouts[0]!.branch}:first`)).toBe("first");
});

test("a commit with a malformed tree is refused", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const { work, path, sh } = await host.begin({ project });
  const tree = `$(printf '100644 blob %s\\t.git' $(git rev-parse HEAD:README.md) | git mktree)`;
  await sh(`git update-ref HEAD $(git commit-tree -p HEAD -m Odd ${tree})`);
  await expect(work.push({ cwd: path })).rejects.toThrow("are damaged");
  expect(await remote.git("branch")).toBe("* main");
});

test("a pull request gets the template, a title, the project's base and draft, and keeps them when updated", async () => {
  const files = { ".github/PULL_REQUEST_TEMPLATE.md": "## Why\r\n\r\n## Tests\r\n" };
  const { host, remote, project } = await startHostWithRemote({ files });
  await remote.commit("develop", { file: "" });
  host.bot["run.api"] = ({ body }) => ({ status: 200, body });
  const { work, path: cwd, commit } = await host.begin({ project: { ...project, base: "develop", draft: true } });
  await expect(work.openPull({ cwd })).rejects.toThrow("no commits that develop lacks");
  await commit("one");
  const { branch } = work.checkouts[0]!;
  const opened = {
    repo: remote.url,
    branch,
    base: "develop",
    draft: true,
    title: "Add one",
    body: "Faster.\n\n## Why\n\n## Tests",
  };
  expect(await work.openPull({ cwd, body: "Faster." })).toEqual(opened);
  await commit("two");
  expect(await work.openPull({ cwd })).toEqual(opened);
  expect(await work.openPull({ cwd, body: "## Why\nSpeed" })).toEqual({ ...opened, body: "## Why\nSpeed" });
  host.bot["run.api"] = () => ({ status: 403, body: { error: "No access." } });
  await expect(work.openPull({ cwd })).rejects.toThrow(/is pushed, but .* No access\./);
});

test.skipIf(!hasBubblewrap)("an agent's hooks, git settings and links do nothing outside the sandbox", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const outside = scratchFolder();
  const { work, path, commit, sh, end, environment } = await host.begin({ project });
  await commit("work");
  const touch = `touch ${outside}/ran; touch ${environment.output}/ran; cat`;
  await sh(`
    for hook in pre-push post-checkout reference-transaction; do printf '#!/bin/sh\\n${touch}' > .git/hooks/$hook; done
    chmod +x .git/hooks/*
    for key in core.fsmonitor core.sshCommand credential.helper filter.x.clean; do git config $key '${touch}'; done
    git config remote.origin.pushurl ${outside}/remote
    echo '* filter=x' > .git/info/attributes
    ln -s ${outside} node_modules
    touch -d yesterday work
    ! touch "$(git remote get-url origin)/config"`);
  await work.checkout({ url: "shop" });
  const { branch } = await work.push({ cwd: path });
  await end();
  host.bot["environments.lookup"] = () => [];
  await host.workdirs.collect(Date.now() + 1e10);
  expect(await remote.git("show", `${branch}:work`)).toBe("work");
  expect(existsSync(join(environment.output, "ran"))).toBe(true);
  expect(readdirSync(outside)).toEqual([]);
});

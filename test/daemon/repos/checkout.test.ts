import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { projectSchema } from "../../../core/config/project.ts";
import { branchName } from "../../../daemon/repos/branch-name.ts";
import { checkoutFolder } from "../../../daemon/repos/checkout-folder.ts";
import { claimFor, startHost, startHostWithRemote } from "../workdirs/workspace-host.ts";

test("the first repository is there at the start, and a follow-up keeps its work without asking the remote", async () => {
  const { host, remote, project } = await startHostWithRemote({ branch: "trunk" });
  const first = await host.begin({ project });
  expect(first.work.checkouts).toEqual([
    {
      repo: remote.url,
      path: join(first.work.cwd, "shop"),
      branch: expect.stringMatching(/^crewline\/coder\/12-\w{10}$/),
    },
  ]);
  expect(await first.sh("git branch --show-current; git count-objects; echo draft > README.md")).toBe(
    `${first.work.checkouts[0]!.branch}\n0 objects, 0 kilobytes`,
  );
  await first.end();
  await host.reopen();
  remote.requests.length = 0;
  const second = await host.begin({ project, environment: first.id });
  await host.workdirs.agentRules(second.claim.project);
  expect(remote.requests).toEqual([]);
  expect(await second.sh("cat README.md")).toBe("draft");
});

test.each([true, false])("a spare's checkout gets its branch and the latest commit (moved on: %s)", async (moved) => {
  const { host, remote, project } = await startHostWithRemote();
  const spare = host.workdirs.acquire();
  const { agent, project: claimed } = claimFor({ project });
  await host.workdirs.prepare({ environment: spare, agent, project: claimed });
  expect(existsSync(join(spare.workdir, "shop/README.md"))).toBe(true);
  if (moved) await remote.commit("main", { later: "later" });
  await (await host.begin({ project, name: "other" })).work.checkout({ url: "shop" });
  const run = await host.begin({ project, environment: spare.id });
  expect(await run.sh("git status -sb; git rev-parse HEAD")).toBe(
    `## ${run.work.checkouts[0]!.branch}\n${await remote.git("rev-parse", "main")}`,
  );
});

test("repeating a checkout brings it up to date, and never discards work", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const { work, sh, commit } = await host.begin({ project });
  await remote.commit("main", { one: "1" });
  await sh("echo draft > draft");
  await work.checkout({ url: remote.url.replace(".git", "/") });
  expect(await sh("cat draft one")).toBe("draft\n1");

  await remote.commit("clash", { draft: "theirs" });
  await expect(work.checkout({ url: "shop", ref: "clash" })).rejects.toThrow("would lose work");
  await commit("mine");
  await sh("git checkout -q --detach origin/main");
  await remote.commit("main", { two: "2" });
  const { branch } = await work.checkout({ url: "shop" });
  await expect(work.checkout({ url: "shop", ref: "main" })).rejects.toThrow("commits of its own");
  expect(await sh(`git show ${branch}:mine ${branch}:draft origin/main:two`)).toBe("mine\ndraft\n2");
});

test("a ref may be a teammate's pushed branch, a branch with any name, a tag or a commit", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const [dev, qa] = [await host.begin({ project, name: "dev" }), await host.begin({ project, name: "qa" })];
  await dev.commit("feature");
  const { branch } = dev.work.checkouts[0]!;
  await expect(qa.work.checkout({ url: "shop", ref: branch })).rejects.toThrow(`no branch, tag or commit "${branch}"`);
  const pushed = await dev.work.push({ cwd: dev.path });
  const [named, dashed] = [await remote.commit("größe/修正", { a: "" }), await remote.commit("--force", { b: "" })];
  await remote.git("-c", "user.name=Pat", "-c", "user.email=p@example.com", "tag", "-m", "Release", "v1", named);
  const refs = {
    [branch]: pushed.commit,
    ["origin/größe/修正".normalize("NFD")]: named,
    "--force": dashed,
    v1: named,
    [dashed.slice(0, 9)]: dashed,
  };
  for (const [ref, commit] of Object.entries(refs)) {
    await qa.work.checkout({ url: "shop", ref });
    expect(await qa.sh("git rev-parse HEAD; git branch --show-current")).toBe(
      `${commit}\n${qa.work.checkouts[0]!.branch}`,
    );
  }
  for (const ref of ["--upload-pack=touch x", "main~1", ""]) {
    await expect(qa.work.checkout({ url: "shop", ref })).rejects.toThrow("no branch, tag or commit");
  }
});

test("only the project's repositories can be checked out, each in a folder of its own", async () => {
  const { host, remote } = await startHostWithRemote();
  const { work } = await host.begin({ project: { repos: [remote.url, remote.path] } });
  await expect(work.checkout({ url: `${remote.url}x` })).rejects.toThrow(
    "is not a repository of this thread's project",
  );
  const { path } = await work.checkout({ url: `file://${remote.path}` });
  expect(path).not.toBe(work.checkouts[0]!.path);
  expect(existsSync(join(path, "README.md"))).toBe(true);
  await expect(work.push({ cwd: work.cwd })).rejects.toThrow("inside one of the checkouts");
});

test("a repository that cannot be fetched is reported to the agent, and the run goes on", async () => {
  const host = await startHost();
  const { work, claim } = await host.begin({ project: { repos: [join(host.root, "nothing")] } });
  expect(work.notes).toEqual([expect.stringMatching(/Could not fetch .*nothing/)]);
  expect(work.warnings).toEqual(work.notes);
  expect(await host.workdirs.agentRules(claim.project)).toBeUndefined();
  expect(host.calls.filter(({ name }) => name === "repo.credential")).toHaveLength(1);
});

test("an old copy serves while the remote is away, and everyone is told why", async () => {
  const { host, remote, project } = await startHostWithRemote();
  const cache = await (await host.begin({ project })).sh("git remote get-url origin");
  utimesSync(join(cache, "fetched"), 1e9, 1e9);
  await host.reopen();
  remote.login = { username: "someone", password: "else" };
  const { work, sh } = await host.begin({ project });
  expect(work.warnings).toEqual([expect.stringMatching(/Its checkout is from 2001-09-09.* fatal: /)]);
  expect(await sh("cat README.md")).toBe("# Shop");
});

test("a pull request is checked out on its head, and follows it through a forced push", async () => {
  const { host, remote, project } = await startHostWithRemote();
  await remote.git("update-ref", "refs/pull/3/head", await remote.commit("fix", { file: "one" }));
  const pull = { repo: remote.url, base: "main", branch: "fix", fetchRef: "refs/pull/3/head", fork: false };
  const first = await host.begin({ project, pull });
  expect(await first.sh("git branch --show-current; cat file")).toBe("fix\none");
  await first.end();
  await remote.git("branch", "-D", "fix");
  await remote.commit("fix", { file: "two" });
  const second = await host.begin({ project, pull, environment: first.id });
  await second.commit("more");
  await second.work.push({ cwd: second.path });
  expect(await remote.git("show", "fix:more", "fix:file")).toBe("more\ntwo");
});

test.each(["$(false);'\"", "refs/heads/main"])("a pull request's head named %s is only a name", async (branch) => {
  const { host, remote, project } = await startHostWithRemote();
  const head = await remote.commit("refs/pull/5/head", { file: "theirs" });
  await remote.git("update-ref", `refs/heads/${branch}`, head);
  const main = await remote.git("rev-parse", "heads/main");
  const pull = { repo: remote.url, base: "main", branch, fetchRef: "refs/pull/5/head", fork: false };
  const { sh, work, path, commit } = await host.begin({ project, pull });
  expect(await sh("cat file")).toBe("theirs");
  await commit("more");
  const pushed = await work.push({ cwd: path });
  expect(await remote.git("rev-parse", `refs/heads/${branch}`, "heads/main")).toBe(`${pushed.commit}\n${main}`);
});

test("a pull request's head that looks like an option is not checked out, and the agent is told", async () => {
  const { host, remote, project } = await startHostWithRemote();
  await remote.commit("refs/pull/6/head", { file: "theirs" });
  const pull = { repo: remote.url, base: "main", branch: "--detach", fetchRef: "refs/pull/6/head", fork: false };
  const { work } = await host.begin({ project, pull });
  expect(work.notes).toEqual([expect.stringContaining("'--detach' is not a valid branch name")]);
});

test("a fork's head is checked out though it is called main, and nothing is pushed from it", async () => {
  const { host, remote, project } = await startHostWithRemote();
  await remote.commit("refs/pull/4/head", { file: "theirs" });
  const pull = { repo: remote.url, base: "main", branch: "main", fetchRef: "refs/pull/4/head", fork: true };
  const { sh, work, path } = await host.begin({ project, pull });
  expect(await sh("cat file")).toBe("theirs");
  await expect(work.push({ cwd: path })).rejects.toThrow("comes from a fork");
});

test("a checkout survives the deletion of its branch and a repack of the cache", async () => {
  const { host, remote, project } = await startHostWithRemote();
  await remote.commit("gone", { file: "kept" });
  const { work, sh } = await host.begin({ project: { ...project, base: "gone" } });
  const cache = await sh("git remote get-url origin");
  await remote.git("branch", "-D", "gone");
  await (await host.begin({ project, name: "other" })).work.checkout({ url: "shop" });
  const age = "git repack -Adq; git repack -dq; git config gc.autoPackLimit 1; git config gc.pruneExpire now";
  await execa("sh", ["-ec", `${age}; git hash-object -w HEAD | git pack-objects -q objects/pack/pack`], { cwd: cache });
  await host.workdirs.collect();
  expect(await sh("git fsck --no-dangling; git show HEAD:file")).toBe("kept");
  expect(work.notes).toEqual([]);
});

test("the brief gets the default branch's agent rules", async () => {
  const files = { "CLAUDE.md": "\uFEFF@AGENTS.md\r\nBe brief.", "AGENTS.md": "Use tabs." };
  const { host, remote, project } = await startHostWithRemote({ files });
  await remote.commit("other", { "CLAUDE.md": "Not these." });
  await host.begin({ project });
  expect(await host.workdirs.agentRules(claimFor({ project }).project)).toBe("Use tabs.\nBe brief.");
});

test("pairs never share a branch, and every name is one that git takes", () => {
  const pair = fc.record({
    agent: fc.constantFrom("a", "a-b", "b"),
    queueKey: fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("local:a.b", "local:a-b", "local:ä", "local:ö")),
  });
  fc.assert(
    fc.property(pair, pair, (one, other) => {
      const [a, b] = [one, other].map((each) => branchName("x/{thread}", each));
      expect(a).toMatch(/^x\/[a-z\d][a-z\d-]{9,60}$/);
      expect(a === b).toBe(one.agent === other.agent && one.queueKey === other.queueKey);
    }),
    { seed: 3 },
  );
});

test("a repository's folder is never one that a provider reads", () => {
  const repos = ["acme/skills", "acme/.github", "acme/shop", "other/shop"].map((name) => `https://github.com/${name}`);
  expect(repos.map((url) => checkoutFolder(repos, url))).toEqual([
    "acme-skills",
    "acme-.github",
    "acme-shop",
    "other-shop",
  ]);
});

test.each([
  [{ repos: ["acme/shop"] }, "must be a git URL"],
  [{ repos: ["https://me:token@github.com/acme/shop"] }, "must not hold a password"],
  [{ branch: "main" }, "must hold {thread}"],
  [{ branch: "-x/{thread}" }, "must be a branch name"],
  [{ caches: ["../x"] }, "under the run's home"],
])("the project setting %j is refused", (project, message) => {
  expect(projectSchema.safeParse(project).error?.issues[0]?.message).toContain(message);
});

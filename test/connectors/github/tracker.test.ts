import { randomUUID } from "node:crypto";
import { describe, test } from "vitest";
import type { NewIssue } from "../../../connectors/connector.ts";
import { OUTSIDER } from "./loopback-store.ts";
import { PULL, start } from "./start.ts";

const SHOP = "github:acme/shop";

function newIssue(fields: Partial<NewIssue> = {}): NewIssue {
  const usual = { title: "Part", body: "", state: "todo", priority: "none" } as const;
  return { key: randomUUID(), labels: [], blockedBy: [], ...usual, ...fields };
}

describe.concurrent("the tracker", () => {
  test("creates a sub-issue whose agent is named only once its blockers are in place", async (t) => {
    const { github, store, connector } = await start(t);
    const [parent, blocker] = ["Parent", "Blocker"].map((title) => github.refOf(store.open({ title })));
    const fields = { parent, blockedBy: [blocker!], assignee: "coder", labels: ["bug"], body: "Ask @octocat" };
    const created = await connector.tracker!.create(
      SHOP,
      newIssue({ ...fields, title: "For @acme/team", state: "backlog", priority: "high" }),
    );
    t.expect(created).toMatchObject({
      ...{ ref: `${SHOP}#3`, state: "backlog", priority: "high", parent, author: { own: true } },
      labels: ["bug", "status: backlog", "priority: high", "agent:coder"],
      blockedBy: [{ ref: blocker, state: "todo" }],
    });
    t.expect(created.body).not.toContain("crewline:");
    t.expect(github.pings(`${created.title} ${github.issueOf(created.ref).body}`)).toBe(false);
    t.expect(store.changes.at(-1)).toMatchObject({ label: "agent:coder" });
    t.expect(await connector.tracker!.children(parent!)).toMatchObject([{ ref: created.ref, state: "backlog" }]);
  });

  test("finishes the same issue when asked again after a lost answer", async (t) => {
    const { github, store, connector } = await start(t);
    const [parent, blocker] = ["Parent", "Blocker"].map((title) => github.refOf(store.open({ title })));
    const issue = newIssue({ parent, blockedBy: [blocker!], assignee: "coder" });
    store.open({ title: "Pasted", body: `<!-- crewline:${issue.key} -->`, user: OUTSIDER });
    github.failNextPost("drop");
    await t.expect(connector.tracker!.create(SHOP, issue)).rejects.toMatchObject({ kind: "unavailable" });
    const created = await connector.tracker!.create(SHOP, issue);
    t.expect(await connector.tracker!.create(SHOP, issue)).toEqual(created);
    t.expect(created).toMatchObject({ ref: `${SHOP}#4`, parent, labels: ["agent:coder"] });
    t.expect(store.issues).toHaveLength(4);
  });

  test("moves an issue through every state, leaving other labels alone", async (t) => {
    const { github, store, connector } = await start(t);
    const issue = store.open({ title: "Work", labels: ["bug", "Status/Backlog", "P1", "agent:qa"] });
    const update = (change: object) => connector.tracker!.update(github.refOf(issue), change);
    for (const state of ["todo", "in_progress", "in_review", "done", "cancelled", "backlog", "done"])
      t.expect((await update({ state })).state).toBe(state);
    t.expect(issue).toMatchObject({ state: "closed", stateReason: "completed", labels: ["bug", "P1", "agent:qa"] });
    t.expect((await update({ priority: "high", assignee: "coder" })).labels).toEqual(["bug", "P1", "agent:coder"]);
    t.expect((await update({ priority: "none", assignee: null })).labels).toEqual(["bug"]);
  });

  test("lists issues by state, label and words, without pull requests", async (t) => {
    const { store, connector } = await start(t);
    for (let n = 0; n < 7; n++) store.open({ title: `Chore ${n}` });
    store.open({ title: "Crash in cart", labels: ["bug", "status: backlog"] });
    store.open({ title: "Crash fix", pull: PULL });
    store.setState(store.open({ title: "Crash again" }), "closed", "not_planned");
    const titles = async (filter: object) => (await connector.tracker!.list(SHOP, filter)).map(({ title }) => title);
    t.expect(await titles({})).toHaveLength(8);
    for (const filter of [{ state: "backlog" }, { label: "bug" }, { search: "Crash" }])
      t.expect(await titles(filter)).toEqual(["Crash in cart"]);
    t.expect(await titles({ state: "cancelled" })).toEqual(["Crash again"]);
    t.expect(await titles({ state: "done" })).toEqual([]);
  });

  test("keeps searches and children within the configured repositories", async (t) => {
    const repos = ["Acme/Shop", "Acme/Secret"].map((name) => ({ name, private: true }));
    const { store, connector } = await start(t, { repos, config: { repos: ["acme/shop"] } });
    store.setParent(store.open({ repo: "Acme/Secret", title: "Hidden" }), store.open({ title: "Parent" }));
    for (const search of ["repo:acme/secret", '" repo:acme/secret "'])
      t.expect(await connector.tracker!.list(SHOP, { search })).toEqual([]);
    t.expect(await connector.tracker!.children(`${SHOP}#1`)).toEqual([]);
  });

  test("on a server without relations reads issues, and refuses a sub-issue before creating it", async (t) => {
    const { github, store, connector } = await start(t, { old: true });
    const thread = github.refOf(store.open({ title: "Parent" }));
    t.expect(await connector.readThread(thread)).toMatchObject({ parent: null, blockedBy: [] });
    t.expect(await connector.tracker!.children(thread)).toEqual([]);
    for (const relation of [{ parent: thread }, { blockedBy: [thread] }])
      await t.expect(connector.tracker!.create(SHOP, newIssue(relation))).rejects.toThrow("Cannot link");
    t.expect(store.issues).toHaveLength(1);
  });
});

describe.concurrent("the code host", () => {
  test("opens a branch's pull request once, then updates it", async (t) => {
    const { store, connector } = await start(t);
    const pull = {
      branch: "crewline/fix-é",
      base: "main",
      title: "Fix",
      body: "Why",
      draft: true,
      closes: `${SHOP}#9`,
    };
    t.expect(await connector.codeHost!.openPullRequest(SHOP, pull)).toMatchObject({
      created: true,
      snapshot: { ref: `${SHOP}#1`, kind: "pull_request", pull: { branch: pull.branch, fork: false } },
    });
    t.expect((await connector.codeHost!.openPullRequest(SHOP, { ...pull, title: "Better" })).created).toBe(false);
    t.expect(store.issues).toMatchObject([
      { title: "Better", body: "Why\n\nCloses acme/shop#9", pull: { draft: true } },
    ]);
  });

  test("tells a merged pull request from a closed one, and a deleted fork from its own repository", async (t) => {
    const { github, store, connector } = await start(t);
    const read = (pull: object) =>
      connector.readThread(github.refOf(store.open({ title: "Pull", state: "closed", pull: { ...PULL, ...pull } })));
    t.expect(await read({ merged: true })).toMatchObject({ state: "done", pull: { fork: false } });
    t.expect(await read({ headRepo: null })).toMatchObject({ state: "cancelled", pull: { fork: true } });
  });

  test("knows its repositories by URL, and no namesake on another host", async (t) => {
    const cloneUrl = "https://git.acme.test/Acme/Shop.git";
    const { github, connector } = await start(t, { repos: [{ name: "Acme/Shop", private: true, cloneUrl }] });
    const { sourceOf, repoUrl } = connector.codeHost!;
    t.expect(await repoUrl(SHOP)).toBe(cloneUrl);
    for (const url of [`${github.url}/ACME/shop/`, "git@git.acme.test:acme/shop.git"])
      t.expect(sourceOf(url)).toBe(SHOP);
    for (const url of ["https://example.com/acme/shop", `${github.url}/acme/other`])
      t.expect(sourceOf(url)).toBeUndefined();
  });
});

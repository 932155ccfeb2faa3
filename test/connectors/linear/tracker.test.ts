import { randomUUID } from "node:crypto";
import { describe, test } from "vitest";
import { THREAD_STATES } from "../../../core/words.ts";
import { startHarness } from "../harness.ts";
import { startLinear } from "./loopback.ts";

async function start(t) {
  const { platform: linear, connector } = await startHarness(startLinear, t);
  const draft = (fields = {}) =>
    ({
      key: randomUUID(),
      title: "New",
      body: "",
      state: "todo",
      priority: "none",
      labels: [],
      blockedBy: [],
      ...fields,
    }) as any;
  return { linear, connector, tracker: connector.tracker!, draft };
}

describe.concurrent("the Linear tracker", () => {
  test("creating twice with one key gives one sub-issue, with its blockers, labels and assignee", async (t) => {
    const { linear, tracker, draft } = await start(t);
    const [parent, blocker] = [linear.createIssue({}), linear.createIssue({ state: "In Progress" })].map(linear.refOf);
    linear.label("Bug");
    const body = "Ask @crewline or [@qa](mention://agent/qa)";
    const issue = draft({ body, priority: "high", labels: ["bug"], assignee: "qa", parent, blockedBy: [blocker] });
    await tracker.create("linear:ENG", issue);
    const created = await tracker.create("linear:ENG", issue);
    t.expect(created).toMatchObject({ ref: "linear:ENG-3", parent, priority: "high" });
    t.expect(created.labels.toSorted()).toEqual(["Bug", "agent:qa"]);
    t.expect(created.blockedBy).toEqual([{ ref: blocker, state: "in_progress" }]);
    t.expect(created.body).not.toContain("mention://");
    t.expect(await tracker.children(parent!)).toEqual([created]);
  });

  test("issues created side by side share one new label", async (t) => {
    const { linear, tracker, draft } = await start(t);
    await Promise.all([1, 2, 3].map(() => tracker.create("linear:ENG", draft({ assignee: "qa" }))));
    t.expect([linear.db.issues.length, linear.db.labels.length]).toEqual([3, 1]);
  });

  test("an unknown team, parent or blocker creates nothing", async (t) => {
    const { linear, tracker, draft } = await start(t);
    await t.expect(tracker.create("linear:WEB", draft())).rejects.toThrow("no team WEB");
    for (const fields of [{ parent: "linear:ENG-9" }, { blockedBy: ["linear:ENG-9"] }])
      await t.expect(tracker.create("linear:ENG", draft(fields))).rejects.toMatchObject({ kind: "not_found" });
    t.expect(linear.db.issues).toEqual([]);
  });

  test("every state can be set and read back; with no review state, an issue stays in progress", async (t) => {
    const { linear, tracker } = await start(t);
    const thread = linear.refOf(linear.createIssue({}));
    for (const state of THREAD_STATES) t.expect((await tracker.update(thread, { state })).state).toBe(state);
    linear.db.teams[0].allStates.splice(4, 1);
    t.expect((await tracker.update(thread, { state: "in_review" })).state).toBe("in_progress");
  });

  test("a new assignee replaces the old one's label and keeps the others", async (t) => {
    const { linear, tracker } = await start(t);
    linear.label("agent:docs", { grouped: true });
    const thread = linear.refOf(linear.createIssue({ labelList: [linear.label("bug"), linear.label("agent:qa")] }));
    const labelsAfter = async (change) => (await tracker.update(thread, change)).labels.sort();
    t.expect(await labelsAfter({ priority: "low" })).toEqual(["agent:qa", "bug"]);
    t.expect(await labelsAfter({ assignee: "docs" })).toEqual(["agent:docs", "bug"]);
    t.expect(await labelsAfter({ assignee: null })).toEqual(["bug"]);
    t.expect(linear.db.labels).toHaveLength(4);
  });

  test("children are paged, and include archived but not trashed ones", async (t) => {
    const { linear, tracker } = await start(t);
    const parent = linear.createIssue({});
    const children = Array.from({ length: 12 }, () => linear.createIssue({ parent, archivedAt: "2027" }));
    linear.createIssue({ parent, archivedAt: "2027", trashed: true });
    t.expect((await tracker.children(linear.refOf(parent))).map(({ ref }) => ref)).toEqual(children.map(linear.refOf));
  });

  test("a list is the team's open issues, by state, label or words", async (t) => {
    const { linear, tracker } = await start(t);
    linear.createIssue({ title: "Parser", state: "In Review", labelList: [linear.label("Bug")] });
    linear.createIssue({ title: "Docs", description: "the parser's page", state: "In Progress" });
    linear.createIssue({ title: "Old", state: "Done" });
    linear.createIssue({ title: "Elsewhere", team: "OPS" });
    const titles = async (filter) => (await tracker.list("linear:ENG", filter)).map(({ title }) => title).sort();
    t.expect(await titles({})).toEqual(["Docs", "Parser"]);
    t.expect(await titles({ state: "in_review" })).toEqual(["Parser"]);
    t.expect(await titles({ state: "done" })).toEqual(["Old"]);
    t.expect(await titles({ label: "bug" })).toEqual(["Parser"]);
    t.expect(await titles({ search: "PARSER" })).toEqual(["Docs", "Parser"]);
  });
});

import { expect, test } from "vitest";
import { findUnfinished, findWrongs, type Seen } from "./check.ts";

const [ONE, TWO] = ["aaaaaaaaaaaa", "bbbbbbbbbbbb"];

/** Two mentions in one thread, answered one after the other. */
const sound = (): Seen => ({
  mentions: [1, 2].map((n) => ({ n, thread: "t", to: "qa", trusted: true, stopped: false })),
  posts: [ONE, TWO].map((run, index) => ({ thread: "t", text: `reply ${run} end${index + 1}`, key: run })),
  attempts: [ONE, TWO].map((run, index) => ({
    ...{ run, pid: 0, agent: "qa", thread: "t", host: "host0" },
    ...{ mentions: [index + 1], start: 10 * index, end: 10 * index + 5 },
  })),
});

const violations = (seen: Seen, pushes: string[] = []) => [
  ...findUnfinished(seen),
  ...findWrongs(seen, pushes, { cap: 1, slots: 1 }),
];

test.for<[string, (seen: Seen) => unknown]>([
  ["ask2 for qa in t has no reply and no failure", ({ posts }) => posts.pop()],
  [`reply ${ONE} was posted more than once`, ({ posts }) => posts.push({ ...posts[0], key: "new" })],
  ["a hanging status", ({ posts }) => posts.push({ thread: "t", text: "Working…", key: "new" })],
  ["the stop in t has no answer", ({ mentions }) => Object.assign(mentions[0], { stopped: true })],
  ["ask1 was answered elsewhere", ({ posts }) => Object.assign(posts[0], { thread: "other" })],
  ["an outsider's ask1 was acted on", ({ mentions }) => Object.assign(mentions[0], { trusted: false })],
  ...["qa in t", "qa", "host0"].map((group): [string, (seen: Seen) => unknown] => [
    `${group} had more than 1 able to post or push`,
    ({ attempts }) => Object.assign(attempts[0], { end: 11 }),
  ]),
])("the checker finds that %s", ([violation, spoil]) => {
  const seen = sound();
  expect(violations(seen)).toEqual([]);
  spoil(seen);
  expect(violations(seen)).toContainEqual(expect.stringContaining(violation));
});

test("an attempt that overlaps its retry is a violation only if something of it got out", () => {
  const seen = sound();
  seen.posts = [{ thread: "t", text: `reply ${TWO} end1 end2`, key: TWO }];
  Object.assign(seen.attempts[0], { push: 11, end: 12 });
  expect(violations(seen)).toEqual([]);
  expect(violations(seen, [ONE])).toContainEqual(expect.stringContaining("qa in t had more than 1"));
});

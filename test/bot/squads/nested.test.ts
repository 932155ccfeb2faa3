import { expect, test } from "vitest";
import { threadPath } from "../../support/operator.ts";
import { agents, given, link, startDrivenBot } from "../driven-bot.ts";

const bot = await startDrivenBot({
  agents: agents("chief lead dev qa"),
  squads: { board: { leader: "chief", members: ["lead", "qa"] }, web: { leader: "lead", members: ["dev"] } },
});
const host = await bot.connect();

/** `chief` delegates to the squad `web` and to `qa`, who reports. `lead` creates these sub-issues and ends. */
async function split(...children: object[]) {
  const { ref: parent } = await bot.api("POST", "/api/issues", { title: "Epic", assign: "board" });
  await host.answer(parent, "chief", `${link("web", "squad")} build, ${link("qa")} plan`);
  await host.answer(parent, "qa", "Planned.");
  const lead = await host.take(parent, "lead");
  const refs: string[] = [];
  for (const child of children)
    refs.push((await host.api(lead, "POST", "/api/issues", { title: "Part", parent: "current", ...child })).ref);
  await host.finish(lead, "Split.");
  return [parent, ...refs] as [string, string, string];
}

async function work(ref: string) {
  const run = await host.take(ref, "dev");
  await host.api(run, "PATCH", "/api/threads/current", { state: "done" });
  await host.finish(run, "Done.");
}

test("a delegated leader gets its own barriers, and reports after the last", async () => {
  const [parent, one, two] = await split({ stage: 1, assign: "dev" }, { stage: 2, assign: "dev" });
  expect(await bot.unfinished(parent)).toEqual([]);
  await work(one);
  expect(await bot.unfinished(parent)).toEqual(["lead as leader"]);
  const lead = await host.take(parent, "lead");
  await host.api(lead, "PATCH", threadPath(two), { state: "todo" });
  await host.finish(lead, "Promoted.");
  expect(await bot.unfinished(parent)).toEqual([]);
  await work(two);
  await host.answer(parent, "lead", "Built.");
  expect(given(await host.answer(parent, "chief", "Shipped."))).toEqual(["Planned.", "Built."]);
});

test("it reports when it leaves a failed sub-issue as it is", async () => {
  const [parent, child] = await split({ assign: "dev" });
  await host.fail(await host.take(child, "dev"), "error");
  await host.answer(parent, "lead", "It cannot be done.");
  expect(given(await host.answer(parent, "chief", "Pity."))).toEqual(["Planned.", "It cannot be done."]);
});

test("it reports at once if no agent will close the barrier", async () => {
  const [parent] = await split({ assign: "dev" }, {});
  expect(given(await host.answer(parent, "chief", "Fine."))).toEqual(["Planned.", "Split."]);
});

test("stopping it frees the other members' reports", async () => {
  const [parent] = await split({ assign: "dev" });
  await bot.send(parent, "stop lead");
  expect(given(await host.answer(parent, "chief", "Fine."))).toEqual(["Planned."]);
});

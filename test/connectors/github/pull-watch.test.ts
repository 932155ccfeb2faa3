import { test } from "vitest";
import { createPullSweep } from "../../../connectors/github/pull-watch.ts";
import { PULL, start } from "./start.ts";

test("idle pull requests take turns at conditional requests, and only a change is emitted", async (t) => {
  const { github, store, connector, context } = await start(t, { webhooks: false });
  const pulls = [..."abcdefghijkl"].map((commit) => store.open({ title: commit, pull: { ...PULL, commit } }));
  const watchedPulls = async () =>
    pulls.map((pull) => ({ ref: github.refOf(pull), branch: "", base: "", version: "" }));
  const sweep = () => sweepPulls(new AbortController().signal);
  const sweepPulls = createPullSweep(connector.pulls!, "acme/shop", { ...context, watchedPulls });
  await sweep();
  await sweep();
  t.expect(context.events.splice(0)).toHaveLength(12);

  github.requests.length = 0;
  await sweep();
  t.expect(github.requests.map(({ status }) => status)).toEqual(Array(30).fill(304));
  for (let count = 0; count < 150; count++) store.check(pulls[6]!, `job ${count}`, "success");
  await sweep();
  t.expect(context.events).toEqual([{ type: "pull_changed", thread: "github:acme/shop#7" }]);
  t.expect((await connector.pulls!.status("github:acme/shop#7")).checks).toHaveLength(150);
});

import type { TestContext } from "vitest";
import { startHarness } from "../harness.ts";
import { type GitHubOptions, startGitHub } from "./loopback-github.ts";

export const PULL = { head: "fix", headRepo: "Acme/Shop", base: "main" };
export const CODE = { path: "src/cart.ts", line: 7, hunk: "@@ -7 +7 @@\n-a\n+b" };

/** A connected connector on a GitHub of its own. */
export async function start(test: TestContext, options: GitHubOptions = {}) {
  const harness = await startHarness(() => startGitHub(options), test);
  const { platform: github, context } = harness;

  /** With webhooks it also waits out the one sweep, which would repeat their events. */
  async function listen() {
    await harness.listen();
    if (options.webhooks !== false) await test.expect.poll(() => context.cursors.get("acme/shop since")).toBeDefined();
  }

  /** Waits until everything done so far has been emitted. The second mention takes a sweep that began after it all. */
  async function settled() {
    const threads: string[] = [];
    for (const text of ["one", "two"]) {
      const { thread, commentId } = await github.mention(text);
      await harness.commentEvent(thread, commentId);
      await harness.event("thread_changed", (event) => event.thread === thread);
      threads.push(thread);
    }
    context.events.splice(0, Infinity, ...context.events.filter(({ thread }) => !threads.includes(thread)));
  }

  const eventsOf = (...types: string[]) => context.events.filter(({ type }) => types.includes(type));
  return { ...harness, github, store: github.store, listen, settled, eventsOf };
}

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorkspace, type Workspace } from "../support/workspace.ts";
import { longReply } from "./harness.ts";
import type { LoopbackPlatform } from "./loopback.ts";

const LONG = longReply(100_000);

/** Answers the last `askN` in its prompt with `answerN.`, and `ask0` with 100 KB. It starts hardly any process. */
const SCRIPT = `
while read -r line || [ -n "$line" ]; do
  case $line in *ask[0-9]*) n=\${line##*ask}; n=\${n%%[!0-9]*} ;; esac
done
if [ "$n" = 0 ]; then cat "$1"; else echo "answer$n."; fi`;

interface EndToEnd<Platform> {
  platform: Platform;
  workspace: Workspace;
  /** The answers of the default agent that have been posted in a thread, such as `answer7.` for `ask7`. */
  answers(thread: string): string[];
}

interface Options<Platform> {
  /** The platform has `assign`. */
  tracker?: boolean;
  /** Gives more agents than the default one, `echo`, before the workspace starts. */
  agents?: (workspace: Workspace) => object | Promise<object>;
  /** Declares more tests on the same product. Read `product`'s fields only inside them. */
  tests?: (product: EndToEnd<Platform>) => void;
  /** The same, for tests that need a restart behind them. */
  testsAfterRestart?: (product: EndToEnd<Platform>) => void;
}

/** What every platform must do through the built CLI. `name` is its key under `connectors`. One start, one restart. */
export function platformEndToEnd<Platform extends LoopbackPlatform>(
  name: string,
  start: () => Promise<Platform>,
  { tracker, agents, tests, testsAfterRestart }: Options<Platform> = {},
) {
  const answers = (thread: string) =>
    product.platform.posts(thread).flatMap(({ text }) => text.match(/^answer\d+\./m) ?? []);
  const product = { answers } as EndToEnd<Platform>;
  const states = async (thread: string) => (await product.workspace.runs(thread)).map(({ state }) => state);

  /** A thread's posts keep their order, so once a follow-up is answered no earlier post is still to come. */
  async function followUp(thread: string, n: number) {
    await product.platform.comment(thread, `ask${n}`, { mention: true });
    await expect.poll(() => answers(thread)).toContain(`answer${n}.`);
  }

  describe(`${name}, end to end`, () => {
    beforeAll(async () => {
      const platform = await start();
      const workspace = await createWorkspace({ env: platform.env, files: { "long.md": LONG.markdown } });
      Object.assign(product, { platform, workspace });
      const command = ["sh", "-c", SCRIPT, "echo", `${workspace.directory}/long.md`];
      await workspace.writeConfig({
        default_agent: "echo",
        agents: { echo: { provider: "command", command, sandbox: false }, ...(await agents?.(workspace)) },
        connectors: { [name]: platform.config },
      });
      platform.sendWebhooksTo?.(async (request) => {
        const { method, headers } = request;
        return fetch(`${workspace.url}/webhooks/${name}`, { method, headers, body: await request.text() });
      });
      await workspace.start();
    });
    afterAll(async () => {
      await product.workspace?.close();
      await product.platform?.close();
    });

    test("a mention is acknowledged and gets one reply", async () => {
      const { thread, commentId } = await product.platform.mention("ask1");
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      await expect.poll(() => product.platform.acknowledged(thread, commentId)).toBe(true);
      await followUp(thread, 2);
      expect(answers(thread)).toEqual(["answer1.", "answer2."]);
      expect(await product.workspace.runs(thread)).toHaveLength(2);
    });

    if (tracker)
      test("an assignment gets one reply", async () => {
        const thread = await product.platform.assign!({ title: "A bug", body: "ask1" });
        await expect.poll(() => answers(thread)).toEqual(["answer1."]);
        await followUp(thread, 2);
        expect(answers(thread)).toEqual(["answer1.", "answer2."]);
        expect(await product.workspace.runs(thread)).toHaveLength(2);
      });

    test("an outsider starts nothing, and gets one refusal", async () => {
      const { platform, workspace } = product;
      const { thread } = await platform.mention("let me in", { by: "outsider" });
      await expect.poll(() => platform.posts(thread)).toHaveLength(1);
      const [refusal] = platform.posts(thread);
      await platform.comment(thread, "please", { by: "outsider", mention: true });
      await followUp(thread, 1);
      const wording = refusal!.text.slice(0, 30);
      expect(platform.posts(thread).filter(({ text }) => text.startsWith(wording))).toEqual([refusal]);
      expect(await workspace.runs(thread)).toHaveLength(1);
    });

    test("a 100 KB reply with tables, code and emoji arrives whole", async () => {
      const { thread } = await product.platform.mention("ask0");
      const words = () => product.platform.posts(thread).flatMap(({ text }) => LONG.wordsIn(text));
      await expect.poll(() => words().length, { interval: 200 }).toBeGreaterThanOrEqual(LONG.words.length);
      await expect.poll(words).toEqual(LONG.words);
    });

    tests?.(product);

    test("killed between a post and its record, it posts once; 50 mentions made meanwhile each run once", async () => {
      const { platform, workspace } = product;
      const { thread } = await platform.mention("ask1");
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      platform.failNextPost("hang");
      await followUp(thread, 2);
      await workspace.stop("SIGKILL");

      const missed: string[] = [];
      for (let n = 1; n <= 50; n++) missed.push((await platform.mention(`ask${n}`)).thread);
      await workspace.start();
      await expect
        .poll(() => missed.filter((thread) => answers(thread).length > 0), { timeout: 120_000 })
        .toHaveLength(50);
      await followUp(thread, 3);

      expect(answers(thread)).toEqual(["answer1.", "answer2.", "answer3."]);
      expect(await states(thread)).toEqual(["completed", "completed", "completed"]);
      expect(missed.map(answers)).toEqual(missed.map((_, index) => [`answer${index + 1}.`]));
      // On a busy machine a claim can lapse before its host starts it, and is then queued again as a new run.
      const started = (await workspace.runs()).filter((run) => run.startedAt && missed.includes(run.thread));
      expect(started).toHaveLength(50);
    }, 240_000);

    testsAfterRestart?.(product);
  });
}

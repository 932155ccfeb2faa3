import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { afterAll, test } from "vitest";
import which from "which";
import { setUpAgentCli } from "../../support/agent-clis.ts";
import { startModel } from "../../support/model.ts";
import { createWorkspace, type Workspace } from "../../support/workspace.ts";
import { platformEndToEnd } from "../end-to-end.ts";
import { SIGNING_SECRET, signedRequest } from "./loopback-pushes.ts";
import { startLoopbackSlack } from "./loopback-slack.ts";

const CLIS = ["claude", "codex"] as const;
const hasSandbox = which.sync("bwrap", { nothrow: true }) !== null;

// The first turn leaves a file in the workdir, and the second reads it.
const model = await startModel(({ prompt, toolResults }) => {
  const turn = prompt.includes("read the note") ? 2 : 1;
  if (toolResults.length === 0) return { shell: turn === 1 ? "echo kept-$((6 * 7)) > note" : "cat note" };
  return `answer${turn}. ${toolResults[0]!.match(/kept-\d+/) ?? ""}`;
});
afterAll(model.stop);

const script = (text: string, more = {}) => ({
  provider: "command",
  command: ["sh", "-c", text],
  sandbox: false,
  ...more,
});

function agents(workspace: Workspace) {
  // With both credentials, a test can send an event of its own to the webhook.
  workspace.env.SLACK_SIGNING_SECRET = SIGNING_SECRET;
  const clis = CLIS.map((name) => {
    const { path, env, agent } = setUpAgentCli(name, model.url, workspace.userHome);
    Object.assign(workspace.env, env, { PATH: workspace.bin + delimiter + path });
    return [name, agent];
  });
  return {
    ...Object.fromEntries(clis),
    copier: script(
      `cat "$(grep -o '[^ \`]*in\\.bin' | grep / | head -1)" > out.bin && crewline comment --attach out.bin answer1.`,
    ),
    sleeper: script("sleep 600; echo answer1."),
    single: script(`n=$(grep -o 'ask[0-9]' | head -1); sleep 0.2; echo "answer\${n#ask}."`, { max_concurrent: 1 }),
    waiter: script(`until [ -e ${workspace.directory}/go ]; do sleep 0.2; done; echo answer1.`),
    oncall: script("echo answer1.", { allow: ["slack:SONCALL"] }),
  };
}

async function deliver({ url }: Workspace, event: object, options = {}) {
  const request = signedRequest(JSON.stringify({ type: "event_callback", event_id: randomUUID(), event }), options);
  const init = { method: "POST", headers: request.headers, body: await request.text() };
  return (await fetch(`${url}/webhooks/slack`, init)).status;
}

platformEndToEnd("slack", startLoopbackSlack, {
  agents,
  tests(product) {
    const { answers } = product;
    const states = async (thread: string) => (await product.workspace.runs(thread)).map(({ state }) => state);

    for (const name of CLIS)
      test
        .skipIf(!hasSandbox)
        .concurrent(`sandboxed ${name} answers, and resumes its session and workdir`, async ({ expect }) => {
          const { platform } = product;
          const { thread, commentId } = await platform.mention(`${name}: leave a note for ${name}`);
          await expect.poll(() => answers(thread)).toEqual(["answer1."]);
          expect(platform.acknowledged(thread, commentId)).toBe(true);
          await platform.comment(thread, `read the note for ${name}`);
          await expect.poll(() => answers(thread)).toEqual(["answer1.", "answer2."]);
          expect(platform.ownMessages(thread)).toContainEqual(
            expect.objectContaining({ username: name, text: "answer2. kept-42" }),
          );
          // Only the provider's own session holds the first turn's command.
          expect(model.requests.find(({ prompt }) => prompt.includes(`read the note for ${name}`))!.raw).toContain(
            "6 * 7",
          );
        });

    test.concurrent("Stop on the status message cancels the run, but not for a guest", async ({ expect }) => {
      const { platform } = product;
      const { thread } = await platform.mention("sleeper: take your time");
      const status = () => platform.ownMessages(thread).find(({ blocks }) => blocks.at(-1).type === "actions");
      await expect.poll(status).toBeDefined();
      await expect.poll(() => states(thread)).toEqual(["running"]);
      await platform.click(status(), "UGUEST");
      await expect.poll(() => platform.posts(thread)).toHaveLength(2);
      expect(await states(thread)).toEqual(["running"]);
      await platform.click(status());
      await expect.poll(() => states(thread)).toEqual(["cancelled"]);
      await expect.poll(status).toBeUndefined();
      expect(answers(thread)).toEqual([]);
    });

    test.concurrent("a file reaches the agent, and the agent's file reaches the thread", async ({ expect }) => {
      const { platform } = product;
      const content = Uint8Array.from([0, 0xff, 0x0d, 0x0a, 0x89]);
      const { thread } = platform.say({ text: "Look at this." });
      await platform.attach(thread, { name: "in.bin", content });
      await platform.comment(thread, "copier: send it back", { mention: true });
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      const [file] = platform.ownMessages(thread).flatMap(({ files = [] }) => files);
      expect(platform.api.state.files.get(file.id)).toEqual({ name: "out.bin", content });
    });

    test.concurrent("a direct message and /crewline are answered without a mention", async ({ expect }) => {
      const { platform } = product;
      const direct = platform.say({ channel: "D1", text: "ask1" });
      await platform.command("ask2", "C2");
      const opened = platform.api.state.messages.find(({ text }) => text === "<@UADA> asked: ask2");
      await expect
        .poll(() => [direct.thread, `slack:C2/${opened.ts}`].map(answers))
        .toEqual([["answer1."], ["answer2."]]);
    });

    test.concurrent("an agent that allows a user group answers only its members", async ({ expect }) => {
      const { platform } = product;
      const [ada, bob] = ["UADA", "UBOB"].map((user) => platform.say({ user, text: "<@UBOT> oncall: go" }).thread);
      await expect.poll(() => answers(ada!)).toEqual(["answer1."]);
      await expect.poll(() => platform.posts(bob!)).toHaveLength(1);
      expect(await states(bob!)).toEqual([]);
    });

    test.concurrent("at an agent's cap, each answer lands in its own thread", async ({ expect }) => {
      const { platform } = product;
      const threads = ["1700000000.000100", "1700000000.000200"].map(
        (ts) => platform.say({ ts, text: "A topic" }).thread,
      );
      for (const [index, thread] of threads.entries())
        await platform.comment(thread, `single: ask${index + 1}`, { mention: true });
      await expect.poll(() => threads.map(answers)).toEqual([["answer1."], ["answer2."]]);
    });

    test.concurrent("a mention runs once, whichever of its two events is first and however often they come", async ({
      expect,
    }) => {
      const { platform } = product;
      for (const types of [
        ["app_mention", "message"],
        ["message", "app_mention"],
      ]) {
        const message = platform.api.store({ channel: "C1", user: "UADA", text: "<@UBOT> ask1" });
        const thread = `slack:C1/${message.ts}`;
        for (const type of types) expect(await deliver(product.workspace, { ...message, type })).toBe(200);
        await expect.poll(() => answers(thread)).toEqual(["answer1."]);
        for (const type of types) expect(await deliver(product.workspace, { ...message, type })).toBe(200);
        await platform.comment(thread, "ask2");
        await expect.poll(() => answers(thread)).toEqual(["answer1.", "answer2."]);
        expect(await states(thread)).toHaveLength(2);
      }
    });

    test.concurrent("a bad signature is refused, with the variable to check", async ({ expect }) => {
      const event = { type: "app_mention", channel: "C1", user: "UADA", ts: "1.000100", text: "<@UBOT> ask1" };
      expect(await deliver(product.workspace, event, { secret: "another" })).toBe(401);
      await product.workspace.bot.waitFor(/Check SLACK_SIGNING_SECRET/);
      expect(await states("slack:C1/1.000100")).toEqual([]);
    });

    test.concurrent("a wrong token stops the start with one message", async ({ expect }) => {
      const { config, env } = product.platform;
      const workspace = await createWorkspace({
        config: { agents: { echo: script("cat") }, connectors: { slack: config } },
        env: { ...env, SLACK_BOT_TOKEN: "xoxb-wrong" },
      });
      const { exitCode, stderr } = await workspace.cli(["bot"]);
      expect(exitCode).not.toBe(0);
      expect(stderr.match(/Slack rejected SLACK_BOT_TOKEN/g)).toHaveLength(1);
      expect(stderr).not.toMatch(/xoxb-wrong|\n\s+at /);
    });

    test.concurrent("when edits of the status are refused, the answer still arrives", async ({ expect }) => {
      const { platform, workspace } = product;
      const { thread } = await platform.mention("waiter: go on when told");
      await expect.poll(() => platform.posts(thread)).toHaveLength(1);
      // Someone deletes the status message, so that every edit of it is refused.
      await platform.remove(thread, platform.posts(thread)[0]!.id);
      await writeFile(join(workspace.directory, "go"), "");
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
    });
  },
  testsAfterRestart(product) {
    test("an answered mention that Slack sends again after the restart is acknowledged and not run", async ({
      expect,
    }) => {
      const { platform, workspace, answers } = product;
      const message = platform.api.state.messages.find(({ text, thread_ts }) => text === "<@UBOT> ask1" && !thread_ts);
      const thread = `slack:C1/${message.ts}`;
      const [earlier, runs] = [answers(thread), await workspace.runs(thread)];
      for (const type of ["message", "app_mention"]) expect(await deliver(workspace, { ...message, type })).toBe(200);
      await platform.comment(thread, "ask9");
      await expect.poll(() => answers(thread)).toEqual([...earlier, "answer9."]);
      expect(await workspace.runs(thread)).toHaveLength(runs.length + 1);
    });
  },
});

import { expect, test } from "vitest";
import { platformEndToEnd } from "../end-to-end.ts";
import { release, waitingAgent } from "../waiting-agent.ts";
import { startDiscord } from "./loopback.ts";

platformEndToEnd("discord", startDiscord, {
  agents: (workspace) => ({ waiter: waitingAgent(workspace) }),
  tests(product) {
    test.concurrent("a direct message and a follow-up in a thread need no mention", async ({ expect }) => {
      const { platform: discord, answers } = product;
      const direct = discord.addDirect(discord.users.member);
      discord.say(direct, "ask1");
      const { thread } = await discord.mention("ask2");
      await expect.poll(() => answers(thread)).toEqual(["answer2."]);
      await discord.comment(thread, "ask3");
      await expect.poll(() => answers(thread)).toEqual(["answer2.", "answer3."]);
      await expect.poll(() => answers(`discord:${direct.id}`)).toEqual(["answer1."]);
    });

    test.concurrent("the stop button cancels a run, but not for an outsider", async ({ expect }) => {
      const { platform: discord, workspace } = product;
      const { thread } = await discord.mention("waiter: wait-for-ever");
      await expect.poll(() => discord.posts(thread)).toHaveLength(1);
      const { id } = discord.posts(thread)[0]!;
      discord.click(id, discord.users.outsider);
      await expect.poll(() => discord.posts(thread)).toHaveLength(2);
      expect((await workspace.runs(thread))[0]!.state).not.toBe("cancelled");
      discord.click(id);
      await expect.poll(() => workspace.runs(thread)).toMatchObject([{ state: "cancelled" }]);
      await expect.poll(() => discord.messageOf(id).components).toEqual([]);
    });

    test.concurrent("the reply arrives though the status message can no longer be edited", async ({ expect }) => {
      const { platform: discord, workspace, answers } = product;
      const { thread } = await discord.mention("waiter: wait-for-deletion");
      await expect.poll(() => discord.posts(thread)).toHaveLength(1);
      await discord.remove(thread, discord.posts(thread)[0]!.id);
      await release(workspace, "wait-for-deletion");
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
    });

    test("a mention made while the socket is down runs once", async () => {
      const { platform: discord, workspace, answers } = product;
      discord.gateway.drop();
      const { thread } = await discord.mention("ask1");
      await expect.poll(() => answers(thread)).toEqual(["answer1."]);
      expect(await workspace.runs(thread)).toHaveLength(1);
    });
  },
});

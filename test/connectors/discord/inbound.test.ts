import { describe, test } from "vitest";
import { waitToLogIn } from "../../../connectors/discord/login-backoff.ts";
import { BOT_MENTION } from "../../../core/mention-links.ts";
import { fakeContext, startHarness } from "../harness.ts";
import { startDiscord } from "./loopback.ts";

async function start(t, settings = (_discord) => ({})) {
  async function configured() {
    const discord = await startDiscord();
    Object.assign(discord.config, settings(discord));
    return discord;
  }
  const h = await startHarness(configured, t);
  const discord = h.platform;
  const heard = ({ id }) => h.event("comment", ({ comment }) => comment.id === id);
  const say = (text: string, more?, channel = discord.general) => heard(discord.say(channel, text, more));
  return { ...h, discord, heard, say, bot: `<@${discord.users.bot.id}>` };
}

describe.concurrent("messages", () => {
  test("a mention, its thread and its author's trust need no request", async (t) => {
    const { discord, connector, listen, say, bot } = await start(t);
    await listen();
    await say("first");
    // From here on any request fails.
    discord.revokeToken();
    const { thread, comment, snapshot, history } = await say(`${bot} fix **the** parser\nplease`);
    t.expect(snapshot).toMatchObject({ ref: thread, source: `discord:${discord.general.id}`, title: "fix the parser" });
    t.expect(history).toEqual([]);
    t.expect((await connector.access(comment.author, snapshot!.source)).trusted).toBe(true);
  });

  test("the bot's role is the bot; people, other roles, channels and code are not", async (t) => {
    const { discord, listen, say, bot } = await start(t);
    const { roles, users, general } = discord;
    await listen();
    const bodyOf = async (text) => (await say(text)).comment.body;
    t.expect(await bodyOf(`<@&${roles.bot.id}> hi <@!${users.bot.id}>`)).toBe(`${BOT_MENTION} hi ${BOT_MENTION}`);
    t.expect(await bodyOf(`<@${users.member.id}> <@&${roles.admins.id}> <#${general.id}> <:yes:1> \`${bot}\``)).toBe(
      `[@Ada](mention://member/discord:${users.member.id}) [@admins](mention://all/all) #general :yes: \`${bot}\``,
    );
  });

  test("embeds and forwarded messages are quoted, with their files", async (t) => {
    const { discord, listen, say, bot } = await start(t);
    await listen();
    const alert = { title: "Disk full", fields: [{ name: "Host", value: "db1" }] };
    const attachments = [discord.rest.storeFile("log.txt", new Uint8Array(1))];
    const { comment } = await say("see", {
      embeds: [alert, { type: "article", title: "A link's preview" }],
      message_snapshots: [{ message: { content: `${bot} hello`, attachments } }],
    });
    t.expect(comment.body).toBe(`see\n\n> Disk full\n> \n> Host: db1\n\n> Forwarded:\n> \n> ${BOT_MENTION} hello`);
    t.expect(comment.files).toMatchObject([{ name: "log.txt" }]);
  });

  test("a mention that replies to an alert brings the alert, and a reply in a thread says to what", async (t) => {
    const { discord, connector, listen, say, bot } = await start(t);
    await listen();
    const alert = discord.say(discord.general, "", { webhook_id: "1", embeds: [{ title: "Disk full" }] });
    const { thread, history, comment } = await say(`${bot} why?`, { replyTo: alert });
    t.expect(history).toMatchObject([{ id: alert.id, body: "> Disk full", author: { bot: true } }]);
    t.expect(await connector.readComments(thread)).toEqual([...history!, comment]);

    const first = discord.say(discord.threadOf(thread), "one");
    const reply = await say("two", { replyTo: first }, discord.threadOf(thread));
    t.expect(reply).toMatchObject({
      thread,
      comment: { replyTo: first.id },
      snapshot: { source: `discord:${discord.general.id}` },
    });
  });

  test("a reply to the bot in a channel addresses it", async (t) => {
    const { discord, listen, say } = await start(t);
    await listen();
    const replyTo = discord.say(discord.general, "a report", { by: discord.users.bot });
    t.expect((await say("tell me more", { replyTo })).comment.body).toBe(`${BOT_MENTION} tell me more`);
  });

  test("a lapsed file address is renewed", async (t) => {
    const { discord, connector, listen, say } = await start(t);
    await listen();
    const { comment } = await say("", { attachments: [discord.rest.storeFile("a.txt", Uint8Array.of(7))] });
    discord.rest.signature = "second";
    t.expect([...(await connector.download!(comment.files![0]!.url))]).toEqual([7]);
  });
});

describe.concurrent("trust", () => {
  test("the owner, administrators and listed roles and users are trusted, in direct messages too", async (t) => {
    const listed = { id: "42", username: "lis", discriminator: "0" };
    const { discord, connector, listen, say } = await start(t, () => ({ trusted_users: [listed.id] }));
    const { owner, admin, member, outsider } = discord.users;
    const stranger = { ...listed, id: "43" };
    await listen();
    for (const direct of [true, false])
      for (const by of [owner, admin, member, listed, outsider, stranger]) {
        const { comment, snapshot } = await say("hello", { by }, direct ? discord.addDirect(by) : discord.general);
        const { trusted, groups } = await connector.access(comment.author, snapshot!.source);
        t.expect([by.id, trusted, snapshot!.direct]).toEqual([by.id, by !== outsider && by !== stranger, direct]);
        t.expect(groups!.includes(`discord:${discord.roles.developers.id}`)).toBe(by === member);
      }
  });

  test("a role that is taken away counts no more from the next message", async (t) => {
    const { discord, connector, listen, say } = await start(t);
    await listen();
    await say("hello");
    discord.rolesOf.set(discord.users.member.id, []);
    const { comment, snapshot } = await say("hello again");
    t.expect((await connector.access(comment.author, snapshot!.source)).trusted).toBe(false);
  });

  test("a server that the bot is added to later is ignored, and its owner is not trusted", async (t) => {
    const { discord, connector, context, listen, restart, say, bot } = await start(t);
    const { outsider } = discord.users;
    await listen();
    await restart();
    const id = discord.newId();
    discord.gateway.dispatch("GUILD_CREATE", { id, owner_id: outsider.id, roles: [], channels: [] });
    const channel = discord.addChannel({ guild_id: id });
    const message = discord.say(channel, `${bot} hello`, { by: outsider });
    const { comment, snapshot } = await say("hello", { by: outsider }, discord.addDirect(outsider));
    t.expect(context.events.filter(({ thread }) => thread.includes(message.id))).toEqual([]);
    for (const source of [snapshot!.source, `discord:${channel.id}`])
      t.expect((await connector.access(comment.author, source)).trusted).toBe(false);
  });
});

describe.concurrent("catching up", () => {
  test("a dropped socket whose first logins fail comes back, and what it missed is found", async (t) => {
    const { discord, listen, heard, say } = await start(t);
    await listen();
    await say("before");
    discord.gateway.refuseNext.push(4009, 4014);
    discord.gateway.drop();
    await t.expect.poll(() => discord.gateway.refuseNext).toHaveLength(1);
    await heard(discord.say(discord.general, "meanwhile"));
    await t.expect.poll(() => discord.gateway.logins).toBe(2);
  });

  test("many messages, direct messages and threads that were archived meanwhile are all found", async (t) => {
    const { discord, context, listen, restart, heard, say } = await start(t);
    const direct = discord.addDirect(discord.users.member);
    const stop = await listen();
    await say("hello", {}, direct);
    await stop();
    await context.cursors.set(`server:${discord.guild.id}`, context.firstStartedAt);

    const archived = [1, 2, 3, 4, 5].map((minutes) => {
      const archive_timestamp = new Date(Date.now() - minutes * 60_000).toISOString();
      return discord.addThread(discord.general, { thread_metadata: { archived: true, archive_timestamp } });
    });
    const busy = Array.from({ length: 230 }, () => discord.general);
    const missed = [...busy, ...archived, direct].map((channel) => discord.say(channel, "missed"));
    await restart();
    await heard(missed.at(-1));
    const ids = context.events.flatMap((event) => (event.type === "comment" ? event.comment.id : []));
    t.expect(missed.filter(({ id }) => !ids.includes(id))).toEqual([]);
  });

  test("the timer finds a skipped message past channels that fail, and leaves quiet ones alone", async (t) => {
    const { discord, listen, heard } = await start(t, () => ({ poll: "200ms" }));
    const [hidden, broken, open] = [{ hidden: true }, { broken: true }, {}].map((fields) => discord.addChannel(fields));
    await listen();
    discord.setPush(false);
    await heard([hidden, broken, open].map((channel) => discord.say(channel, "hello")).at(-1));
    const readsOf = ({ id }) => discord.rest.requests.filter((line) => line === `GET /channels/${id}/messages`).length;
    const before = [readsOf(hidden), readsOf(open)];
    const retried = readsOf(broken) + 2;
    await t.expect.poll(() => readsOf(broken)).toBeGreaterThan(retried);
    t.expect([readsOf(hidden), readsOf(open)]).toEqual(before);
  });

  test("logins slow down after ten in an hour, across restarts", async ({ expect }) => {
    const context = fakeContext({});
    const stopped = AbortSignal.abort();
    await context.cursors.set(
      "logins",
      Array(50)
        .fill(Date.now() - 7_200_000)
        .join(),
    );
    for (let login = 0; login < 10; login++) await waitToLogIn(context, stopped);
    await context.cursors.set(
      "logins",
      `${await context.cursors.get("logins")}`.replace(/\d+$/, `${Date.now() + 60_000}`),
    );
    // Only a login that has to wait notices the signal.
    await expect(waitToLogIn(context, stopped)).rejects.toMatchObject({ name: "AbortError" });
  });
});

import { randomUUID } from "node:crypto";
import { pino } from "pino";
import type { TestContext } from "vitest";
import type { Connector, ConnectorContext, Post } from "../../connectors/connector.ts";
import type { ConnectorEvent } from "../../connectors/events.ts";
import type { LoopbackPlatform } from "./loopback.ts";

/** Stands in for the bot, whose first start was an hour ago. Set `beforeStore` to delay or fail `emit`. */
export function fakeContext(env: ConnectorContext["env"]) {
  const cursors = new Map<string, string>();
  const known = new Map<string, { ref: string; source: string; activeAt: string }>();
  const context = {
    env,
    log: pino({ level: process.env.TEST_LOG ?? "silent" }),
    events: [] as ConnectorEvent[],
    secrets: [] as string[],
    beforeStore: async (_event: ConnectorEvent) => {},
    async emit(event: ConnectorEvent) {
      await context.beforeStore(event);
      context.events.push(JSON.parse(JSON.stringify(event)));
      if (event.snapshot) context.know(event.thread, event.snapshot.source);
    },
    cursors: {
      get: async (key: string) => cursors.get(key),
      set: async (key: string, value: string) => void cursors.set(key, value),
    },
    firstStartedAt: new Date(Date.now() - 3_600_000).toISOString(),
    know: (ref: string, source: string) => void known.set(ref, { ref, source, activeAt: new Date().toISOString() }),
    knownThreads: async () => [...known.values()].reverse(),
    watchedPulls: async () => [],
    addSecret: (secret: string) => void context.secrets.push(secret),
  };
  return context;
}

/** A connected connector on a platform of its own, all closed when the test ends. */
export async function startHarness<Platform extends LoopbackPlatform>(
  start: () => Promise<Platform>,
  { expect, onTestFinished }: Pick<TestContext, "expect" | "onTestFinished">,
) {
  const platform = await start();
  const context = fakeContext(platform.env);
  const stops: (() => Promise<void>)[] = [];
  onTestFinished(async () => {
    await Promise.all(stops.map((stop) => stop()));
    await platform.close();
  });
  const connector = platform.createConnector(context);
  await connector.connect();

  /** Resolves once the connector is ready, with the function that stops it. */
  async function listen(listener: Connector = connector) {
    const controller = new AbortController();
    if (listener.webhook) platform.sendWebhooksTo?.((request) => listener.webhook!(request));
    await new Promise<void>((onReady, reject) => {
      const listening = listener.listen(controller.signal, onReady).catch(reject);
      stops.push(async () => {
        controller.abort();
        await listening;
      });
    });
    return stops.at(-1)!;
  }

  /** Listens with a new connector that has only what the bot keeps across restarts. */
  async function restart() {
    await Promise.all(stops.map((stop) => stop()));
    const next = platform.createConnector(context);
    await next.connect();
    return listen(next);
  }

  /** Waits for the first event of that type that `matches`. */
  async function event<Type extends ConnectorEvent["type"]>(
    type: Type,
    matches: (event: ConnectorEvent & { type: Type }) => boolean = () => true,
  ) {
    const find = () => context.events.find((event) => event.type === type && matches(event as never));
    await expect.poll(find, { message: `a ${type} event` }).toBeDefined();
    return find() as ConnectorEvent & { type: Type };
  }

  const commentEvent = (thread: string, id: string) =>
    event("comment", (event) => event.thread === thread && event.comment.id === id);

  /** Has a member mention the bot, and waits until the bot would know that thread. Needs `listen` first. */
  async function mentioned(text = "hello", options?: Parameters<Platform["mention"]>[1]) {
    const { thread, commentId } = await platform.mention(text, options);
    const { comment, history, ...event } = await commentEvent(thread, commentId);
    const snapshot = event.snapshot ?? (await connector.readThread(thread));
    context.know(thread, snapshot.source);
    return { thread, comment, history, snapshot };
  }

  /** An agent's reply, which must fit one post. */
  function newPost(thread: string, markdown: string, fields: Partial<Post> = {}): Post {
    const texts = connector.format(markdown);
    expect(texts).toHaveLength(1);
    const agent = { name: "coder", avatar: "🤖" };
    const createdAt = new Date().toISOString();
    return { key: randomUUID(), thread, kind: "reply", text: texts[0]!, agent, createdAt, ...fields };
  }

  return { platform, context, connector, listen, restart, event, commentEvent, mentioned, newPost };
}

/** Markdown of about that size with tables, code and emoji, and the words in it that must all arrive, in order. */
export function longReply(bytes: number) {
  let markdown = "";
  for (let n = 0; Buffer.byteLength(markdown) < bytes; n++) {
    const rows = Array.from({ length: 8 }, (_, row) => `| part${n}x${row}end | 👩‍👩‍👧 é |`);
    const lines = Array.from({ length: 30 }, (_, line) => `if (a < b && c) call("part${n}x${line + 8}end 🎉");`);
    markdown += `## Step ${n}\n\n| Name | Value |\n|---|---|\n${rows.join("\n")}\n\n\`\`\`js\n${lines.join("\n")}\n\`\`\`\n\n`;
  }
  const wordsIn = (text: string) => text.match(/part\d+x\d+end|🎉|👩‍👩‍👧/gu) ?? [];
  return { markdown, words: wordsIn(markdown), wordsIn };
}

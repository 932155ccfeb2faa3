import { LRUCache } from "lru-cache";
import type { LinearConfig } from "../../core/config/linear.ts";
import { UserError } from "../../core/errors.ts";
import type { ThreadRef } from "../../core/refs.ts";
import type { Connector, ConnectorContext } from "../connector.ts";
import { BODY_COMMENT_ID } from "../events.ts";
import { formatMarkdown } from "../markdown/format.ts";
import { PlatformError } from "../platform-error.ts";
import { sweepUntilAborted } from "../sweep.ts";
import { createApi } from "./api.ts";
import { createCatchUp } from "./catch-up.ts";
import { download } from "./files.ts";
import { createInbound } from "./inbound.ts";
import type { Link } from "./link.ts";
import { createLogin } from "./login.ts";
import { acknowledge, editStatus, explainSilence, findPost, sendPost } from "./outbound.ts";
import { createPeople, PEOPLE_REFRESH_MS } from "./people.ts";
import { TEAMS } from "./queries.ts";
import { createDialect } from "./text.ts";
import { readComments, readThread } from "./threads.ts";
import { createTracker } from "./tracker.ts";
import { createWebhook } from "./webhook.ts";

const POLL_MS = 5_000;
const POLL_BESIDE_WEBHOOKS_MS = 60_000;

/** An API key has 2,500 requests an hour, and a run's status would use 360 of them at one edit in ten seconds. */
const STATUS_EDIT_MS = 30_000;

export function createLinearConnector(config: LinearConfig, context: ConnectorContext): Connector {
  const link = createLink(config, context);
  const inbound = createInbound(link);
  const dialect = createDialect(link.people);
  const secret = context.env.LINEAR_WEBHOOK_SECRET?.trim();

  // A session may open just after its trigger was answered, and then still needs its first activity.
  const answers = new LRUCache<string, () => Promise<void>>({ max: 1000, ttl: 60_000 });
  const triggerOf = (thread: ThreadRef, commentId: string = BODY_COMMENT_ID): string => `${thread} ${commentId}`;
  async function onSessionOpened(thread: ThreadRef, commentId?: string): Promise<void> {
    await answers.get(triggerOf(thread, commentId))?.();
  }
  function answer(thread: ThreadRef, commentId: string | undefined, send: () => Promise<void>): Promise<void> {
    answers.set(triggerOf(thread, commentId), send);
    return send();
  }

  return {
    platform: "linear",
    bareNames: true,
    attaches: true,
    connect: () => connect(link),
    // Linear does not say what a key may do, and an app's token has the scopes that were asked for.
    inspect: async () => ({ account: link.people.viewer.name, gaps: [] }),
    async listen(signal, onReady) {
      const { log } = context;
      const intervalMs = config.poll ?? (secret ? POLL_BESIDE_WEBHOOKS_MS : POLL_MS);
      // The cursor starts at the first start, so nothing can be missed even before the first sweep.
      onReady();
      await Promise.all([
        sweepUntilAborted(createCatchUp(link, inbound, signal), { intervalMs, signal, log }),
        sweepUntilAborted(link.people.refresh, { intervalMs: PEOPLE_REFRESH_MS, signal, log }),
      ]);
    },
    webhook: secret ? createWebhook(secret, link, inbound, onSessionOpened) : undefined,

    access: (person) => link.people.access(person),
    readThread: (thread) => readThread(thread, link),
    readComments: (thread) => readComments(thread, link),
    download: (url) => download(url, link),

    format: (markdown) => formatMarkdown(markdown, dialect),
    post(post) {
      // A session that opens after the reply is about something new, and nothing would follow its "On it".
      if (post.kind === "reply") answers.delete(triggerOf(post.thread, post.replyTo));
      return sendPost(post, link);
    },
    findPost: (post) => findPost(post, link),
    status: { minEditIntervalMs: STATUS_EDIT_MS, edit: (id, post) => editStatus(id, post, link) },
    acknowledge: (thread, commentId) => answer(thread, commentId, () => acknowledge(thread, commentId, link)),
    explainSilence: link.login.isApp
      ? (post) => answer(post.thread, post.replyTo, () => explainSilence(post, link))
      : undefined,
    tracker: createTracker(link, dialect),
  };
}

function createLink({ api_url, teams }: LinearConfig, context: ConnectorContext): Link {
  const origin = (api_url ?? "https://api.linear.app").replace(/(\/graphql)?\/?$/, "");
  const uploads = new URL(api_url ?? "https://uploads.linear.app").origin;
  const login = createLogin(origin, context);
  const api = createApi(origin, login);
  return { api, login, context, teams, people: createPeople(api), isUpload: (url) => url.origin === uploads };
}

async function connect({ api, login, people, teams = [] }: Link): Promise<void> {
  await people.load().catch((error: unknown) => {
    if (!(error instanceof PlatformError && error.kind === "auth")) throw error;
    throw new UserError(`Check ${login.variables}. ${error.message}`, { cause: error });
  });
  if (teams.length === 0) return;
  const visible = (await api.request(TEAMS, { keys: teams })).teams.map(({ key }) => key);
  const missing = teams.filter((key) => !visible.includes(key));
  if (missing.length > 0)
    throw new UserError(
      `The Linear account ${people.viewer.name} sees no team ${missing.join(", ")}. Give it access, or correct connectors.linear.teams.`,
    );
}

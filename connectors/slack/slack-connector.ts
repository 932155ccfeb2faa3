import type { SlackConfig } from "../../core/config/slack.ts";
import type { Connector, ConnectorContext } from "../connector.ts";
import { PlatformError } from "../platform-error.ts";
import { createAccessCheck } from "./access.ts";
import { fetchFile } from "./files.ts";
import { formatForSlack } from "./format.ts";
import { inspect } from "./inspect.ts";
import { listen } from "./listen.ts";
import { logIn, mayUse, readCredentials, type Slack } from "./login.ts";
import { isSpoken, readMessages, toComment } from "./messages.ts";
import { acknowledge, editPost, findPost, openThread, sendPost } from "./posts.ts";
import { createReceiver, type Receive } from "./pushes.ts";
import { placeOf, snapshotOf } from "./threads.ts";
import { answerWebhook } from "./webhook.ts";

/** Slack allows about 50 edits a minute, for all runs together. */
const STATUS_INTERVAL_MS = 5000;

type Connection = Slack & { access: Connector["access"]; receive: Receive };

export function createSlackConnector(config: SlackConfig, context: ConnectorContext): Connector {
  const { secret } = readCredentials(context);
  let connection: Connection | undefined;
  function slack(): Connection {
    if (!connection) throw new PlatformError("unavailable", "Crewline has not logged in to Slack yet.");
    return connection;
  }
  const receive: Receive = async (body) => slack().receive(body);

  return {
    platform: "slack",
    bareNames: true,
    async connect() {
      const login = await logIn(config, context);
      connection = { ...login, access: createAccessCheck(login), receive: createReceiver(login) };
    },
    inspect: async () => inspect(slack().self),
    listen: async (signal, onReady) => listen(slack(), receive, signal, onReady),
    webhook: secret ? (request) => answerWebhook(request, { secret, receive, log: context.log }) : undefined,

    access: async (person, source) => slack().access(person, source),
    async readThread(thread) {
      // This fails if there is no such thread, or the bot cannot see it.
      await slack().call("conversations.replies", { ...placeOf(thread), limit: 1 });
      return snapshotOf(slack().self, thread);
    },
    async readComments(thread) {
      const { call, self } = slack();
      const messages = await readMessages(call, "replies", placeOf(thread));
      return messages.filter(isSpoken).map((message) => toComment(self, message));
    },
    download: async (url) => fetchFile(slack(), url),

    format: formatForSlack,
    post: async (post) => sendPost(slack(), post),
    findPost: async (post) => findPost(slack(), post, placeOf(post.thread)),
    status: { minEditIntervalMs: STATUS_INTERVAL_MS, edit: async (id, post) => editPost(slack(), id, post) },
    showsButtons: true,
    get attaches() {
      return !connection || mayUse(connection.self, "files:write");
    },
    acknowledge: async (thread, commentId) => acknowledge(slack(), thread, commentId),
    openThread: async (source, title, post) => openThread(slack(), source, title, post),
  };
}

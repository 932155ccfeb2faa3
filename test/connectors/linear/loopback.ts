import { createHmac, randomUUID } from "node:crypto";
import { createLinearConnector } from "../../../connectors/linear/linear-connector.ts";
import { linearSchema } from "../../../core/config/linear.ts";
import { createPostFaults, startHttpServer } from "../../support/http-server.ts";
import type { LoopbackPlatform } from "../loopback.ts";
import { execute, refusal } from "./graphql.ts";
import { createResolvers } from "./resolvers.ts";
import { createWorkspace } from "./workspace.ts";

const API_KEY = "lin_api_loopback";
const CLIENT_SECRET = "loopback-client-secret";
const WEBHOOK_SECRET = "loopback-webhook-secret";

/** Linear on a loopback server: an API key that polls, unless told otherwise. Sessions need an app. */
export async function startLinear({ app = false, webhooks = false, sessions = false, settings = {} } = {}) {
  const http = await startHttpServer();
  const tokens = new Set(app ? [] : [API_KEY]);
  const files = new Map<string, Uint8Array>();
  const confirmations: string[] = [];
  /** The first words of each GraphQL request. */
  const requests: string[] = [];
  let revoked = false;
  let pushing = true;
  let deliver: ((request: Request) => Promise<Response>) | undefined;

  function signed(payload: object, secret = WEBHOOK_SECRET) {
    const body = JSON.stringify({ webhookTimestamp: Date.now(), organizationId: "acme", ...payload });
    const headers = { "linear-signature": createHmac("sha256", secret).update(body).digest("hex") };
    return new Request(`${http.url}/webhooks/linear`, { method: "POST", headers, body });
  }

  const workspace = createWorkspace({ app, sessions }, (payload) => {
    if (!webhooks || !pushing) return;
    deliver?.(signed(payload)).then(
      (response) => response.ok && confirmations.push(payload.data?.id),
      () => {},
    );
  });
  const { db, users } = workspace;
  const resolvers = createResolvers(workspace, http.url);

  const failure = (error) => ({ errors: [{ message: error.message, extensions: error.extensions }] });
  const faults = createPostFaults({
    rate_limit: (c) => c.json(failure(refusal("Rate limit exceeded", "RATELIMITED", "")), 400, { "retry-after": "1" }),
    refuse: (c) => c.json(failure(refusal("Forbidden", "FORBIDDEN", "forbidden"))),
  });
  const isAuthorized = (c) => !revoked && tokens.has(c.req.header("authorization"));

  http.app.post("/oauth/token", async (c) => {
    if (revoked || (await c.req.parseBody()).client_secret !== CLIENT_SECRET)
      return c.json({ error: "invalid_client" }, 400);
    const token = `lin_oauth_${randomUUID()}`;
    tokens.add(`Bearer ${token}`);
    return c.json({ access_token: token, token_type: "Bearer", expires_in: 2_591_999 });
  });
  http.app.post("/graphql", async (c) => {
    if (!isAuthorized(c))
      return c.json(failure(refusal("Authentication required", "AUTHENTICATION_ERROR", "authentication error")), 401);
    const { query, variables } = await c.req.json();
    requests.push(/^query (\w+)|{ *(\w+)/.exec(query.replace(/\s+/g, " "))!.findLast(Boolean)!);
    const answer = () => {
      try {
        return c.json({ data: execute(resolvers, query, variables) });
      } catch (error: any) {
        if (!error.extensions?.code) console.error(error);
        return c.json(failure(error));
      }
    };
    const isPost = query.includes("commentCreate") || variables?.input?.content?.type === "response";
    return isPost ? faults.answerPost(c, answer) : answer();
  });
  http.app.put("/store/:id", async (c) => {
    if (!c.req.header("x-goog-signed") || c.req.header("authorization")) return c.text("Forbidden", 403);
    files.set(c.req.param("id"), new Uint8Array(await c.req.arrayBuffer()));
    return c.body(null);
  });
  http.app.get("/uploads/:id", (c) =>
    isAuthorized(c) ? new Response(files.get(c.req.param("id")) as BodyInit) : c.text("Unauthorized", 401),
  );

  const issueOf = (thread: string) => db.issues.find(({ identifier }) => `linear:${identifier}` === thread);
  const commentOf = (id: string) => db.comments.find((comment) => comment.id === id);
  const refOf = (issue) => `linear:${issue.identifier}`;
  const written = (text: string, mention?: boolean) => (mention ? `@crewline ${text}` : text);
  const config = { api_url: http.url, poll: webhooks ? "1h" : "100ms", ...settings };

  const platform = {
    config,
    env: {
      ...(app ? { LINEAR_CLIENT_ID: "client", LINEAR_CLIENT_SECRET: CLIENT_SECRET } : { LINEAR_API_KEY: API_KEY }),
      ...(webhooks && { LINEAR_WEBHOOK_SECRET: WEBHOOK_SECRET }),
    } as Record<string, string>,
    tokenVariable: app ? "LINEAR_CLIENT_SECRET" : "LINEAR_API_KEY",
    createConnector: (context) => createLinearConnector(linearSchema.parse(config), context),

    async mention(text, { by = "member", agoMs } = {}) {
      const issue = workspace.createIssue({ agoMs });
      const { id } = workspace.createComment(issue, { body: written(text, true), user: users[by], agoMs });
      return { thread: refOf(issue), commentId: id };
    },
    comment: async (thread, text, { by = "member", mention } = {}) =>
      workspace.createComment(issueOf(thread), { body: written(text, mention), user: users[by] }).id,
    async edit(_thread, id, text, { mention } = {}) {
      const comment = workspace.touch(commentOf(id));
      Object.assign(comment, { body: written(text, mention), editedAt: comment.updatedAt });
      workspace.pushComment("update", comment);
    },
    async remove(_thread, id) {
      workspace.pushComment("remove", db.comments.splice(db.comments.indexOf(commentOf(id)), 1)[0]);
    },
    async attach(thread, { name, content }) {
      const id = randomUUID();
      files.set(id, content);
      return workspace.createComment(issueOf(thread), { body: `![${name}](${http.url}/uploads/${id}?signature=x)` }).id;
    },
    async assign({ title, body, name, by = "member" }) {
      const issue = workspace.createIssue({ title, description: body, by: users[by] });
      const account = { [app ? "delegate" : "assignee"]: users.bot };
      workspace.updateIssue(issue, {
        by: users[by],
        ...(name ? { labelList: [workspace.label(`agent:${name}`)] } : account),
      });
      return refOf(issue);
    },

    posts: (thread) =>
      db.comments
        .filter(({ issue, user }) => issue === issueOf(thread) && user === users.bot)
        .map(({ id, body }) => ({ id, text: body })),
    acknowledged(thread, commentId) {
      const issue = issueOf(thread);
      return (
        db.reactions.some((reaction) =>
          commentId ? reaction.commentId === commentId : reaction.issueId === issue.id,
        ) || db.activities.some(({ type, agentSession }) => type === "thought" && agentSession.issue === issue)
      );
    },
    pings: (text) => db.users.some(({ url }) => text.includes(url)),
    confirmed: (_thread, commentId) => confirmations.includes(commentId),

    failNextPost: faults.failNextPost,
    disown: (_thread, id) => void Object.assign(commentOf(id), { user: users.outsider }),
    revokeToken() {
      revoked = true;
    },
    setPush(on) {
      pushing = on;
    },
    sendWebhooksTo(target) {
      deliver = target;
    },
    close: http.close,
  } satisfies LoopbackPlatform;

  return { ...platform, ...workspace, issueOf, commentOf, refOf, signed, requests, confirmations, files, tokens };
}

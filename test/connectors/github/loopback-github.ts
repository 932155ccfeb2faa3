import { createHmac, randomUUID } from "node:crypto";
import { proxy } from "hono/proxy";
import { createGitHubConnector } from "../../../connectors/github/github-connector.ts";
import { githubSchema } from "../../../core/config/github.ts";
import { createPostFaults, type LoopbackContext, startHttpServer } from "../../support/http-server.ts";
import type { LoopbackPlatform } from "../loopback.ts";
import { createJson } from "./loopback-json.ts";
import { createLogins } from "./loopback-logins.ts";
import { addPullRoutes } from "./loopback-pulls.ts";
import { addRoutes } from "./loopback-routes.ts";
import {
  type CommentRecord,
  createStore,
  type Happening,
  type IssueRecord,
  MEMBER,
  OUTSIDER,
  type RepoRecord,
} from "./loopback-store.ts";

const WEBHOOK_SECRET = "loopback-webhook-secret";

export interface GitHubOptions {
  login?: "token" | "app";
  webhooks?: boolean;
  /** All are configured, unless `config` says otherwise. */
  repos?: RepoRecord[];
  /** A server from before sub-issues and dependencies. */
  old?: boolean;
  pageSize?: number;
  config?: Record<string, unknown>;
}

/** A GitHub Enterprise Server on loopback. With webhooks, no sweep follows the first unless `config.poll` is set. */
export async function startGitHub(options: GitHubOptions = {}) {
  const { login = "token", webhooks = true, old = false, pageSize = 5 } = options;
  const { repos = [{ name: "Acme/Shop", private: true }] } = options;
  const { app, url, close } = await startHttpServer();
  const store = createStore(repos, push);
  const json = createJson(store, { web: url, api: `${url}/api/v3`, old });
  const logins = createLogins(login, [...new Set(repos.map(({ name }) => name.toLowerCase().split("/")[0]!))]);
  const faults = createPostFaults({
    rate_limit: (c) => c.json({ message: "You have exceeded a secondary rate limit" }, 403, { "retry-after": "1" }),
    refuse: (c) => c.json({ message: "Unable to create comment because issue is locked." }, 403),
  });

  let deliver: ((request: Request) => Promise<Response>) | undefined;
  let pushing = webhooks;
  let deliveries = Promise.resolve();
  const confirmed = new Set<CommentRecord | undefined>();
  /** In order, and like GitHub never twice. */
  function push(happening: Happening) {
    if (!pushing || !deliver) return;
    const request = signedWebhook(happening.name, JSON.stringify(json.webhook(happening)));
    deliveries = deliveries.then(async () => {
      if ((await deliver!(request).catch(() => undefined))?.ok) confirmed.add(happening.comment);
    });
  }

  const requests: { method: string; path: string; status?: number; authorization?: string }[] = [];
  let interceptor: (c: LoopbackContext) => Response | undefined = () => undefined;
  app.notFound((c) => c.json({ message: "Not Found" }, 404));
  app.use(async (c, next) => {
    const { method, path } = c.req;
    const request: (typeof requests)[number] = { method, path, authorization: c.req.header("authorization") };
    requests.push(request);
    const lacking = old && /\/(sub_issues|parent|dependencies\/\w+)$/.test(path);
    const answer = lacking ? await c.notFound() : interceptor(c);
    if (answer) c.res = answer;
    else await next();
    request.status = c.res.status;
  });

  // As on github.com, a private image is served only at the signed URL in the rendered comment.
  const uploads = new Map<string, Uint8Array>();
  const signature = randomUUID();
  const render = (markdown: string) =>
    markdown.replace(/!\[.*?\]\(\S+\/(\S+)\)/g, `<img src="${url}/storage/user/$1?v=4&amp;jwt=${signature}">`);
  const serveUpload = (c: LoopbackContext, allowed: unknown) =>
    allowed ? c.body(Buffer.from(uploads.get(c.req.param("id")!)!)) : c.notFound();
  app.get("/storage/user/:id", (c) => serveUpload(c, c.req.query("jwt") === signature));
  app.get("/user-attachments/files/:id/:name", (c) => serveUpload(c, logins.grantFor(c)));
  // As on github.com, it takes only images and videos, and none from an App.
  app.post("/api/uploads/user-attachments/assets", async (c) => {
    const { content_type = "", repository_id } = c.req.query();
    if (login === "app" || !logins.grantFor(c) || !repos[Number(repository_id) - 1]) return c.notFound();
    if (!/^(image|video)\//.test(content_type)) return c.json({ message: "Validation Failed" }, 422);
    const id = randomUUID();
    uploads.set(id, new Uint8Array(await c.req.arrayBuffer()));
    return c.json({ url: `${url}/user-attachments/assets/${id}` }, 201);
  });

  for (const { name, remote } of repos)
    if (remote)
      app.all(`/${name}.git/*`, async (c) => {
        const grant = logins.grantOf(atob(c.req.header("authorization")?.split(" ")[1] ?? "").split(":")[1] ?? "");
        if (!grant) return c.text("Bad credentials", 401, { "www-authenticate": 'Basic realm="GitHub"' });
        if (c.req.url.endsWith("receive-pack") && grant.scope?.permissions?.contents === "read")
          return c.text("Write access to repository not granted", 403);
        const { method, headers } = c.req.raw;
        const body = method === "POST" ? await c.req.arrayBuffer() : undefined;
        return proxy(c.req.url.replace(`${url}/${name}.git`, remote.url), {
          raw: new Request(url, { method, headers, body }),
        });
      });

  const api = app.basePath("/api/v3");
  logins.guard(api);
  const parts = { store, json, account: logins.account, faults, render, pageSize };
  addPullRoutes(api, parts, addRoutes(api, parts));
  app.get("/logs/:id", (c) => {
    const log = store.checks.find(({ id }) => id === Number(c.req.param("id")))?.log;
    return log ? c.text(log) : c.notFound();
  });

  const refOf = (issue: IssueRecord) => `github:${issue.repo.toLowerCase()}#${issue.number}`;
  const issueOf = (thread: string) => store.issues.find((issue) => refOf(issue) === thread)!;
  const commentOf = (id: string) => store.comments.find((comment) => idOf(comment) === id)!;
  const userOf = (by?: string) => (by === "outsider" ? OUTSIDER : MEMBER);
  const addressed = (text: string, mention?: boolean) => (mention ? `@${logins.handle} ${text}` : text);
  const config = {
    api_url: `${url}/api/v3`,
    repos: repos.map(({ name }) => name),
    poll: webhooks ? "1h" : "100ms",
    ...options.config,
  };

  const platform = {
    config,
    env: { ...logins.env, ...(webhooks && { GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET }) } as Record<string, string>,
    tokenVariable: login === "app" ? "GITHUB_APP_ID" : "GITHUB_TOKEN",
    createConnector: (context) => createGitHubConnector(githubSchema.parse(config), context),

    async mention(text, { by, agoMs } = {}) {
      const issue = store.open({ title: "A question" }, agoMs);
      const comment = store.say(issue, addressed(text, true), { user: userOf(by) }, agoMs);
      return { thread: refOf(issue), commentId: idOf(comment) };
    },
    comment: async (thread, text, { by, mention } = {}) =>
      idOf(store.say(issueOf(thread), addressed(text, mention), { user: userOf(by) })),
    edit: async (_thread, id, text, { mention } = {}) => store.edit(commentOf(id), addressed(text, mention)),
    remove: async (_thread, id) => store.remove(commentOf(id)),
    async attach(thread, { name, content }) {
      const isImage = name.endsWith(".png");
      const id = isImage ? randomUUID() : String(uploads.size + 1);
      uploads.set(id, content);
      const link = isImage
        ? `![${name}](${url}/user-attachments/assets/${id})`
        : `[${name}](${url}/user-attachments/files/${id}/${encodeURIComponent(name)})`;
      return idOf(store.say(issueOf(thread), link));
    },
    async assign({ title, body = "", name, by }) {
      if (!name && login === "app") throw new Error("An App cannot be an assignee. Give an agent's name.");
      const issue = store.open({ title, body, user: userOf(by) });
      if (name) store.label(issue, `agent:${name}`, userOf(by));
      else store.assign(issue, logins.account, userOf(by));
      return refOf(issue);
    },

    posts: (thread) =>
      store.comments
        .filter(({ issue, user }) => refOf(issue) === thread && user === logins.account)
        .map((comment) => ({ id: idOf(comment), text: comment.body })),
    acknowledged: (thread, id) => (id && id !== "body" ? commentOf(id) : issueOf(thread)).reactions.includes("eyes"),
    pings: (text) => /(?<![\w`])@[a-z\d]/i.test(text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "")),
    confirmed: (_thread, id) => confirmed.has(commentOf(id)),

    failNextPost: faults.failNextPost,
    disown: (_thread, id) => void Object.assign(commentOf(id), { user: OUTSIDER }),
    revokeToken: logins.revoke,
    setPush(on) {
      pushing = on && webhooks;
    },
    sendWebhooksTo(receiver) {
      deliver = receiver;
    },
    close,
  } satisfies LoopbackPlatform;

  return {
    ...platform,
    ...{ url, store, json, logins, requests, refOf, issueOf, idOf },
    /** Sends the webhook of something that the store did not announce. */
    announce: push,
    /** Resolves once every webhook so far has been answered. */
    delivered: () => deliveries,
    /** Lets `answer` reply in GitHub's place, wherever it gives a response. */
    intercept(answer: typeof interceptor) {
      interceptor = answer;
    },
  };
}

export function signedWebhook(name: string, body: string, { secret = WEBHOOK_SECRET, type = "application/json" } = {}) {
  const headers = {
    "content-type": type,
    "x-github-event": name,
    "x-github-delivery": randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
  };
  return new Request("http://127.0.0.1/webhooks/github", { method: "POST", headers, body });
}

function idOf({ kind, replyTo, id }: CommentRecord) {
  return kind === "comment" ? String(id) : [kind, replyTo, id].filter(Boolean).join("-");
}

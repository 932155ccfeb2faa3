import { createHash } from "node:crypto";
import type { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { type createPostFaults, type LoopbackContext, pageOf } from "../../support/http-server.ts";
import type { Json } from "./loopback-json.ts";
import { type CommentRecord, type IssueRecord, MEMBER, OUTSIDER, type Store } from "./loopback-store.ts";

export interface Parts {
  store: Store;
  json: Json;
  account: string;
  faults: ReturnType<typeof createPostFaults>;
  render(markdown: string): string;
  pageSize: number;
}

export const R = "/repos/:owner/:name";
export const N = ":number{\\d+}";

/** The REST routes that Crewline uses. */
export function addRoutes(api: Hono<any>, { store, json, account, faults, render, pageSize }: Parts) {
  function repoOf(c: LoopbackContext) {
    const name = `${c.req.param("owner")}/${c.req.param("name")}`;
    return store.repos.find((repo) => repo.name.toLowerCase() === name) ?? fail(404, "Not Found");
  }
  function issuesOf(c: LoopbackContext) {
    const { name } = repoOf(c);
    return store.issues.filter(({ repo }) => repo === name);
  }
  const issueOf = (c: LoopbackContext) =>
    issuesOf(c).find(({ number }) => number === Number(c.req.param("number"))) ?? fail(404, "Not Found");
  const byId = (id: unknown) => store.issues.find((issue) => issue.id === id) ?? fail(422, "Validation Failed");

  function commentsOf(c: LoopbackContext, kind: CommentRecord["kind"]) {
    const issues = new Set(c.req.param("number") ? [issueOf(c)] : issuesOf(c));
    return store.comments.filter((comment) => comment.kind === kind && issues.has(comment.issue));
  }
  function commentOf(c: LoopbackContext, kind: CommentRecord["kind"]) {
    const wanted = Number(c.req.param("id"));
    return commentsOf(c, kind).findLast(({ id }) => id === wanted) ?? fail(404, "Not Found");
  }

  /** Filters by `since`, sorts, pages by `Link` and answers 304 to a known ETag. */
  function list<Item extends { createdAt: number; updatedAt?: number }>(
    c: LoopbackContext,
    items: Item[],
    show: (item: Item) => unknown,
    usualDirection = "asc",
  ) {
    const { since, sort, direction = usualDirection, page } = c.req.query();
    const timeOf = (item: Item) => (sort === "updated" ? item.updatedAt! : item.createdAt);
    const sorted = items
      .filter((item) => !since || item.updatedAt! >= Date.parse(since))
      .sort((a, b) => (timeOf(a) - timeOf(b)) * (direction === "asc" ? 1 : -1));
    const { items: shown, next } = pageOf(sorted, page, { size: pageSize, gaps: true });
    const body = JSON.stringify(shown.map(show));
    const etag = `W/"${createHash("sha256").update(body).digest("hex")}"`;
    const url = new URL(c.req.url);
    url.searchParams.set("page", next ?? "");
    const headers = { etag, "content-type": "application/json", ...(next && { link: `<${url}>; rel="next"` }) };
    return c.req.header("if-none-match") === etag ? c.body(null, 304, headers) : c.body(body, 200, headers);
  }

  const one = (c: LoopbackContext, record: { body: string }, shown: object) =>
    c.json(c.req.header("accept")?.includes("full") ? { ...shown, body_html: render(record.body) } : shown);

  function inState(c: LoopbackContext) {
    const { state = "open" } = c.req.query();
    return issuesOf(c).filter((issue) => state === "all" || issue.state === state);
  }

  async function react(c: LoopbackContext, target: { reactions: string[] }) {
    target.reactions.push((await c.req.json()).content);
    return c.json({ id: 1 }, 201);
  }

  async function bodyOf(c: LoopbackContext) {
    const fields = await c.req.json();
    if (fields.body?.length > 65_536) fail(422, "Body is too long (maximum is 65536 characters)");
    return fields;
  }

  function post(c: LoopbackContext, fields: Partial<CommentRecord>) {
    return faults.answerPost(c, async () =>
      c.json(json.comment(store.say(issueOf(c), (await bodyOf(c)).body, { ...fields, user: account })), 201),
    );
  }

  api.get(R, (c) => c.json(json.repository(repoOf(c).name)));
  api.get(`${R}/collaborators/:login/permission`, (c) => {
    const roles = { [MEMBER]: "write", [account.toLowerCase()]: "write", [OUTSIDER]: "read" };
    const permission = (repoOf(c) && roles[c.req.param("login")]) ?? fail(404, "That is not a user");
    return c.json({ permission, role_name: permission });
  });
  api.get("/search/issues", (c) => {
    const q = c.req.query("q")!;
    const words = [...q.matchAll(/(?<!:)"([^"\s]+)"/g)].map(([, word]) => word!);
    const terms = q.replace(/"[^"]*"/g, "").split(" ");
    const hits = store.issues
      .filter(({ repo, state }) => terms.includes(`repo:${repo.toLowerCase()}`) && terms.includes(`is:${state}`))
      .filter(({ title, body }) => words.every((word) => `${title} ${body}`.includes(word)));
    return c.json({ total_count: hits.length, items: hits.map(json.issue) });
  });

  for (const [path, kind] of [
    ["issues", "comment"],
    ["pulls", "inline"],
  ] as const) {
    api.get(`${R}/${path}/comments`, (c) => list(c, commentsOf(c, kind), json.comment));
    api.get(`${R}/${path}/${N}/comments`, (c) => list(c, commentsOf(c, kind), json.comment));
    api.get(`${R}/${path}/comments/:id`, (c) => one(c, commentOf(c, kind), json.comment(commentOf(c, kind))));
    api.post(`${R}/${path}/comments/:id/reactions`, (c) => react(c, commentOf(c, kind)));
    api.patch(`${R}/${path}/comments/:id`, async (c) => {
      store.edit(commentOf(c, kind), (await bodyOf(c)).body, account);
      return c.json(json.comment(commentOf(c, kind)));
    });
  }
  api.post(`${R}/issues/${N}/comments`, (c) => post(c, {}));
  api.post(`${R}/pulls/${N}/comments/:id/replies`, (c) => {
    const { id, replyTo, code } = commentOf(c, "inline");
    return replyTo ? fail(422, "Replies to replies are not supported") : post(c, { kind: "inline", replyTo: id, code });
  });
  api.get(`${R}/pulls/${N}/reviews`, (c) => list(c, commentsOf(c, "review"), json.comment));

  api.get(`${R}/issues/events`, (c) => {
    const changes = store.changes.filter(({ issue }) => issue.repo === repoOf(c).name);
    return list(c, changes, json.change, "desc");
  });
  api.get(`${R}/issues`, (c) => {
    const label = c.req.query("labels");
    const issues = inState(c).filter(({ labels }) => !label || labels.includes(label));
    return list(c, issues, json.issue, "desc");
  });
  api.post(`${R}/issues`, (c) =>
    faults.answerPost(c, async () => {
      const { title, body, labels } = await bodyOf(c);
      return c.json(json.issue(store.open({ repo: repoOf(c).name, title, body, labels, user: account })), 201);
    }),
  );
  api.get(`${R}/issues/${N}`, (c) => one(c, issueOf(c), json.issue(issueOf(c))));
  api.patch(`${R}/issues/${N}`, async (c) => {
    const { state, state_reason } = await c.req.json();
    store.setState(issueOf(c), state, state_reason, account);
    return c.json(json.issue(issueOf(c)));
  });
  api.post(`${R}/issues/${N}/reactions`, (c) => react(c, issueOf(c)));
  api.post(`${R}/issues/${N}/labels`, async (c) => {
    for (const label of (await c.req.json()).labels) store.label(issueOf(c), label, account);
    return c.json([]);
  });
  api.delete(`${R}/issues/${N}/labels/:label`, (c) => {
    if (!issueOf(c).labels.includes(c.req.param("label"))) fail(404, "Label does not exist");
    store.unlabel(issueOf(c), c.req.param("label"), account);
    return c.json([]);
  });

  const childrenOf = (issue: IssueRecord) => store.issues.filter(({ parent }) => parent === issue);
  api.get(`${R}/issues/${N}/parent`, (c) => c.json(json.issue(issueOf(c).parent ?? fail(404, "No parent found"))));
  api.get(`${R}/issues/${N}/sub_issues`, (c) => list(c, childrenOf(issueOf(c)), json.issue));
  api.post(`${R}/issues/${N}/sub_issues`, async (c) => {
    const child = byId((await c.req.json()).sub_issue_id);
    if (child.parent) fail(422, "Sub issue may only have one parent");
    store.setParent(child, issueOf(c), account);
    return c.json(json.issue(issueOf(c)), 201);
  });
  api.get(`${R}/issues/${N}/dependencies/blocked_by`, (c) => list(c, issueOf(c).blockedBy, json.issue));
  api.post(`${R}/issues/${N}/dependencies/blocked_by`, async (c) => {
    const blocker = byId((await c.req.json()).issue_id);
    if (issueOf(c).blockedBy.includes(blocker)) fail(422, "Target issue has already been taken");
    store.block(issueOf(c), blocker, account);
    return c.json(json.issue(issueOf(c)), 201);
  });

  api.get(`${R}/pulls`, (c) => {
    const branch = c.req.query("head")?.split(":")[1];
    const pulls = inState(c).filter(({ pull }) => pull && (!branch || pull.head === branch));
    return list(c, pulls, json.pull, "desc");
  });
  api.post(`${R}/pulls`, async (c) => {
    const { title, body, head, base, draft } = await bodyOf(c);
    const repo = repoOf(c);
    for (const branch of [head, base])
      await repo.remote?.git("rev-parse", `refs/heads/${branch}`).catch(() => fail(422, `No branch ${branch}`));
    if (inState(c).some(({ pull }) => pull?.head === head)) fail(422, "A pull request already exists");
    const pull = { head, headRepo: repo.name, base, draft };
    return c.json(json.pull(store.open({ repo: repo.name, title, body, pull, user: account })), 201);
  });
  api.patch(`${R}/pulls/${N}`, async (c) => {
    const { title, body } = await bodyOf(c);
    store.editBody(Object.assign(issueOf(c), { title }), body, account);
    return c.json(json.pull(issueOf(c)));
  });
  return { issueOf, list };
}

export function fail(status: 404 | 422, message: string): never {
  throw new HTTPException(status, { res: Response.json({ message }, { status }) });
}

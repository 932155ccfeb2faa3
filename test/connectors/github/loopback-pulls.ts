import { createHash } from "node:crypto";
import type { Hono } from "hono";
import type { LoopbackContext } from "../../support/http-server.ts";
import { fail, N, type Parts, R } from "./loopback-routes.ts";
import type { CheckRecord, IssueRecord } from "./loopback-store.ts";

interface Helpers {
  issueOf(c: LoopbackContext): IssueRecord;
  list(c: LoopbackContext, items: any[], show: (item: any) => unknown): Response;
}

/** Every pull request changes lines 5 to 9 of this file. */
const FILE = { filename: "src/cart.ts", status: "modified", patch: "@@ -5,5 +5,5 @@\n 5\n 6\n-a\n+b\n 8\n 9" };

/** The routes for a pull request's commit, checks, logs and diff, and for submitting a review. */
export function addPullRoutes(api: Hono<any>, { store, json, account, faults }: Parts, { issueOf, list }: Helpers) {
  const pullOf = (c: LoopbackContext) => (issueOf(c).pull ? issueOf(c) : fail(404, "Not Found"));

  function conditional(c: LoopbackContext, shown: object) {
    const etag = `W/"${createHash("sha256").update(JSON.stringify(shown)).digest("hex")}"`;
    return c.req.header("if-none-match") === etag ? c.body(null, 304, { etag }) : c.json(shown, 200, { etag });
  }

  api.get(`${R}/pulls/${N}`, (c) => conditional(c, json.pull(pullOf(c))));
  api.get(`${R}/pulls/${N}/files`, (c) => list(c, [{ createdAt: 0 }], () => FILE));

  api.get(`${R}/commits/:rest{.+}`, (c) => {
    const [, commit, kind] = c.req.param("rest").match(/^(.+)\/(check-runs|status)$/) ?? fail(404, "Not Found");
    const start = (Number(c.req.query("page")) - 1) * 100;
    const fits = (check: CheckRecord) => check.commit === commit && Boolean(check.status) === (kind === "status");
    const shown = store.checks.filter(fits).slice(start, start + 100);
    return conditional(c, { [kind === "status" ? "statuses" : "check_runs"]: shown.map(json.check) });
  });
  api.get(`${R}/actions/jobs/:id/logs`, (c) => c.redirect(`/logs/${c.req.param("id")}`));

  api.post(`${R}/pulls/${N}/reviews`, async (c) => {
    const { event, body, comments } = await c.req.json();
    const inDiff = ({ path, line, start_line = line }: any) => path === FILE.filename && start_line >= 5 && line <= 9;
    if (!comments.every(inDiff)) fail(422, "Line could not be resolved");
    const state = { COMMENT: "COMMENTED", APPROVE: "APPROVED" }[event as string];
    const lines = comments.map(({ body, path, line }: any) => ({ body, code: { path, line, hunk: FILE.patch } }));
    return faults.answerPost(c, async () =>
      c.json(json.comment(store.review(pullOf(c), body, lines, { state, user: account })[0]!)),
    );
  });
}

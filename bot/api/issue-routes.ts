import { Hono } from "hono";
import { z } from "zod";
import { findKey } from "../../core/config/schema.ts";
import { UserError } from "../../core/errors.ts";
import type { ClaimedProject } from "../../core/protocol/claim.ts";
import { isClosed, PRIORITIES, THREAD_STATES } from "../../core/words.ts";
import { resolveAssignee } from "../issues/assignment.ts";
import { issueSource, trackerOf } from "../issues/tracker.ts";
import { assignIssue, updateIssue } from "../issues/update.ts";
import { MAX_COMMENT_BYTES } from "../mirror/comments.ts";
import { findThread, newThread, noSuchThread, type Thread } from "../mirror/threads.ts";
import { defaultProject, namedProject, workingProject } from "../projects.ts";
import { createIssueFor } from "../quick-create/file.ts";
import { assertMayWrite } from "../runs/credentials.ts";
import { type ApiContext, type ApiEnv, actorOf, bodyOf, queryOf, refOf } from "./caller.ts";
import { changeableThread, homeThread, mayRead, usableThread } from "./reach.ts";
import { issueView, threadView } from "./views.ts";

const changeSchema = z.strictObject({
  state: z.enum(THREAD_STATES).optional(),
  priority: z.enum(PRIORITIES).optional(),
});

const draftSchema = z.strictObject({
  title: z.string().trim().min(1).max(255),
  body: z.string().max(MAX_COMMENT_BYTES).default(""),
  priority: z.enum(PRIORITIES).optional(),
  labels: z
    .array(
      z
        .string()
        .trim()
        .regex(/^(?!agent:)./i, "must not start with agent: (use --assign)"),
    )
    .max(20)
    .default([]),
  parent: z.string().optional(),
  assign: z.string().optional(),
  stage: z.int().min(1).max(1000).optional(),
  after: z.array(z.string()).max(50).default([]),
  project: z.string().optional(),
});

const filterSchema = z.object({
  state: z.enum(THREAD_STATES).optional(),
  label: z.string().optional(),
  search: z.string().optional(),
  project: z.string().optional(),
});

export const issueRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .post("/threads/:ref/assign", async (context) => {
    const { bot } = context.var;
    const given = await bodyOf(context, z.strictObject({ name: z.string().nullable() }));
    const name = given.name === null ? null : resolveAssignee({ config: bot.config.current }, given.name);
    const thread = await changeableThread(context, refOf(context, context.req.param("ref")));
    return context.json(await assignIssue(bot, thread, name, actorOf(context)));
  })
  .patch("/threads/:ref", async (context) => {
    const change = await bodyOf(context, changeSchema);
    const thread = await changeableThread(context, refOf(context, context.req.param("ref")));
    return context.json(issueView(await updateIssue(context.var.bot, thread, change, actorOf(context))));
  })
  .post("/issues", async (context) => {
    const { bot } = context.var;
    const { assign, ...given } = await bodyOf(context, draftSchema);
    if (context.env.run) assertMayWrite(bot, context.env.run);
    const assignee = assign === undefined ? undefined : resolveAssignee({ config: bot.config.current }, assign);
    const near = await homeThread(context);
    const parentRef = given.parent ?? (given.stage ? near?.ref : undefined);
    const parent = parentRef === undefined ? undefined : await usableThread(context, refOf(context, parentRef));
    const after = await Promise.all(given.after.map((ref) => usableThread(context, refOf(context, ref))));
    const project = await projectFor(context, parent ?? near, given.project);
    const { ref } = await createIssueFor(
      bot,
      context.env.run,
      { ...given, assignee, parent, after, near, project },
      actorOf(context),
    );
    const created = await findThread(bot.db.sql, ref);
    if (!created) throw noSuchThread(ref);
    return context.json(await threadView(bot, created), 201);
  })
  .get("/issues", async (context) => {
    const { bot } = context.var;
    const { project: projectName, ...filter } = queryOf(context, filterSchema);
    const near = await homeThread(context);
    const source = issueSource(bot, near, await projectFor(context, near, projectName), false);
    const listed = await trackerOf(bot, source)?.list(source, filter);
    const mirrored = listed
      ? await bot.db.sql<Thread>`select * from threads where ref = any(${listed.map(({ ref }) => ref)}::text[])`
      : await bot.db.sql<Thread>`
          select * from threads where source = ${source} and kind = 'issue' and state = coalesce(${filter.state}, state)
            and (${filter.label}::text is null or lower(${filter.label}) in (select lower(unnest(labels))))
            and strpos(lower(title || ' ' || body), lower(${filter.search ?? ""})) > 0
          order by created_at desc limit 200`;
    const issues = listed
      ? listed.map((snapshot) =>
          newThread(snapshot, { assignee: mirrored.find(({ ref }) => ref === snapshot.ref)?.assignee ?? null }),
        )
      : mirrored.filter(({ state }) => filter.state || !isClosed(state));
    return context.json(issues.filter((issue) => mayRead(near, issue)).map(issueView));
  });

/** A run stays in its thread's project. The operator names one, or gets the default or the only one. */
export async function projectFor(
  { env, var: { bot } }: ApiContext,
  near: Thread | undefined,
  typed?: string,
): Promise<ClaimedProject | undefined> {
  if (near && (env.run || typed === undefined)) return workingProject(bot, near);
  const { projects } = bot.config.current;
  const names = Object.keys(projects);
  if (typed === undefined) return defaultProject(bot);
  const project = namedProject(bot, findKey(projects, typed));
  if (!project) throw new UserError(`There is no project called ${typed}. There are: ${names.join(", ") || "none"}.`);
  return project;
}

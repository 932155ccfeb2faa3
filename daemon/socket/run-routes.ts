import { randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { z } from "zod";
import { messageOf, UserError } from "../../core/errors.ts";
import { parseJsonBody } from "../../core/json-body.ts";
import type { Logger } from "../../core/log.ts";
import type { RunRoutes } from "../../core/protocol/api.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import type { Redactor } from "../../core/redaction.ts";
import type { Bot } from "../link/link.ts";
import type { Work } from "../workdirs/work.ts";

const LARGEST_REQUEST_MIB = 40;

/** A run, as its agent's commands reach it. */
export interface ActiveRun {
  claim: Claim;
  slot: number;
  work: Pick<Work, "checkout" | "push" | "setup" | "openPull">;
  call: Bot["call"];
  control: { ask(question: string): void };
  redactor: Redactor;
  onActivity(): void;
}

type Variables = { run: ActiveRun };

const checkoutSchema = z.object({ url: z.string(), ref: z.string().optional() });
const askSchema = z.object({
  question: z
    .string()
    .trim()
    .min(1, "The question is empty.")
    .max(20_000, "A question can have 20,000 characters at most."),
});
const cwdSchema = z.object({ cwd: z.string() });
const pullSchema = cwdSchema.extend({
  title: z.string().optional(),
  body: z.string().optional(),
  draft: z.boolean().optional(),
});
const commentSchema = z.looseObject({
  key: z.string().default(randomUUID),
  files: z.array(z.object({ name: z.string(), base64: z.string() })).optional(),
});

export function createRunRoutes(
  findRun: (token: string) => ActiveRun | undefined,
  log: Logger,
): Hono<{ Variables: Variables }> {
  const app = new Hono<{ Variables: Variables }>();
  app.use(async (c, next) => {
    const run = findRun(c.req.header("authorization")?.replace(/^Bearer /, "") ?? "");
    if (!run) throw new UserError("This token has no active run: it works only during a turn.", { status: 401 });
    run.onActivity();
    c.set("run", run);
    await next();
  });
  app.use(
    bodyLimit({
      maxSize: LARGEST_REQUEST_MIB * 2 ** 20,
      onError: (c) => c.json({ error: `A request may be ${LARGEST_REQUEST_MIB} MiB at most.` }, 413),
    }),
  );

  app.get("/run/whoami", (c) => c.json(whoami(c.var.run)));
  app.post("/run/ask", async (c) => {
    const asked = await read(c, askSchema);
    c.var.run.control.ask(asked.question);
    return c.json(asked);
  });
  app.post("/run/repo/checkout", async (c) => c.json(await c.var.run.work.checkout(await read(c, checkoutSchema))));
  app.post("/run/repo/push", async (c) => c.json(await c.var.run.work.push(await read(c, cwdSchema))));
  app.post("/run/repo/setup", async (c) => c.json(await c.var.run.work.setup(await read(c, cwdSchema))));
  app.post("/run/pr/open", async (c) => c.json(await c.var.run.work.openPull(await read(c, pullSchema))));
  app.post("/api/comments", async (c) => {
    const { files, ...comment } = await read(c, commentSchema);
    return forward(c, { ...comment, files: files?.map((file) => redactFile(file, c.var.run.redactor)) });
  });
  app.all("/api/*", async (c) => forward(c, (await c.req.text()) ? await read(c, z.unknown()) : undefined));

  app.notFound((c) => c.json({ error: `There is no ${c.req.method} ${c.req.path} inside a run.` }, 404));
  app.onError((error, c) => {
    const claim = c.var.run?.claim;
    if (!(error instanceof UserError))
      log.error(
        { err: error, run: claim?.run, thread: claim?.thread.ref, path: c.req.path },
        "An agent's command failed.",
      );
    const message = messageOf(error);
    return c.json(
      { error: c.var.run?.redactor.redact(message) ?? message },
      error instanceof UserError ? error.status : 500,
    );
  });
  return app;
}

function whoami({ claim, slot }: ActiveRun): RunRoutes["GET /run/whoami"]["gives"] {
  return { run: claim.run, thread: claim.thread.ref, slot, agent: claim.agent.name, role: claim.role };
}

async function read<Schema extends z.ZodType>(c: Context, schema: Schema): Promise<z.output<Schema>> {
  const result = schema.safeParse(parseJsonBody(await c.req.text()));
  if (!result.success) throw new UserError(z.prettifyError(result.error));
  return result.data;
}

async function forward(c: Context<{ Variables: Variables }>, body: unknown): Promise<Response> {
  const { claim, call } = c.var.run;
  const { pathname, search } = new URL(c.req.url);
  const answer = await call("run.api", { run: claim.run, method: c.req.method, path: pathname + search, body });
  return Response.json(answer.body ?? null, { status: answer.status });
}

/** Latin-1 maps bytes to characters one for one, so a file without a secret stays as it is. */
function redactFile(file: { name: string; base64: string }, redactor: Redactor): typeof file {
  const content = redactor.redact(Buffer.from(file.base64, "base64").toString("latin1"));
  return { name: file.name, base64: Buffer.from(content, "latin1").toString("base64") };
}

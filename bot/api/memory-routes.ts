import { Hono } from "hono";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import { findNotes, MAX_NOTE_LENGTH, type NoteFilter, saveNote } from "../memory/notes.ts";
import { type ApiContext, type ApiEnv, bodyOf, queryOf, runOnly } from "./caller.ts";
import { homeThread, readableThread } from "./reach.ts";

const filterSchema = z.object({
  agent: z.string().optional(),
  project: z.string().optional(),
  search: z.string().max(500).optional(),
});
const noteSchema = z.strictObject({
  text: z
    .string()
    .trim()
    .min(1)
    .max(MAX_NOTE_LENGTH, `must be at most ${MAX_NOTE_LENGTH} characters. Save one fact per note`),
});

export const memoryRoutes: Hono<ApiEnv> = new Hono<ApiEnv>()
  .get("/memory", async (context) => {
    const filter = { ...queryOf(context, filterSchema), ...(await ownNotes(context)) };
    return context.json(await findNotes(context.var.bot.db.sql, filter));
  })
  .post("/memory", async (context) => {
    const { db, redactor } = context.var.bot;
    const run = runOnly(context);
    const { text } = await bodyOf(context, noteSchema);
    return context.json(
      await saveNote(db.sql, run, await readableThread(context, run.thread), redactor.redact(text)),
      201,
    );
  })
  .delete("/memory/:id", async (context) => {
    const { sql } = context.var.bot.db;
    const { id } = z.object({ id: z.coerce.number("must be a note's number").int() }).parse(context.req.param());
    const [note] = await findNotes(sql, { id, ...(await ownNotes(context)) });
    if (!note) throw new UserError(`There is no note ${id}. "crewline memory list" shows them.`, { status: 404 });
    await sql`delete from notes where id = ${id}`;
    return context.json(note);
  });

/** A run sees the notes of its own agent and project, and only those that may reach its thread. */
async function ownNotes(context: ApiContext): Promise<NoteFilter> {
  const { run } = context.env;
  return run ? { agent: run.agent, project: run.project, seenFrom: await homeThread(context) } : {};
}

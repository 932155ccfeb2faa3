import { z } from "zod";
import { agentSchema } from "./agent.ts";
import { autopilotSchema } from "./autopilot.ts";
import { budgetsSchema } from "./budgets.ts";
import { discordSchema } from "./discord.ts";
import { githubSchema } from "./github.ts";
import { linearSchema } from "./linear.ts";
import { mcpServerSchema } from "./mcp.ts";
import { projectSchema } from "./project.ts";
import { slackSchema } from "./slack.ts";
import { durationSchema, nameSchema } from "./values.ts";

/** An agent, or a key under `people`. */
const memberSchema = z.union([
  nameSchema.transform((name) => ({ name, role: "" })),
  z.strictObject({ name: nameSchema, role: z.string().default("") }),
]);

const squadSchema = z.strictObject({
  leader: nameSchema,
  members: z.array(memberSchema).default([]),
  instructions: z.string().default(""),
});

/** One person's account on each platform. */
const personSchema = z.strictObject({
  github: z.string().optional(),
  linear: z.string().optional(),
  slack: z.string().optional(),
  discord: z.string().optional(),
});

const limitsSchema = z.strictObject({
  runs_per_request: z.int().min(1).default(30),
  runs_per_person_per_minute: z.int().min(1).default(600),
  /** How long a provider may be silent, outside and inside a tool call, and how long a run may take in all. */
  idle: durationSchema.prefault("30m"),
  tool_call: durationSchema.prefault("2h"),
  run: durationSchema.prefault("4h"),
  /** How long an approval waits before it is denied. Claude Code stops waiting after a day. */
  approval: durationSchema.pipe(z.number().max(23 * 3_600_000, "must be 23h at most")).prefault("30m"),
  /** How long a question that holds up a leader or a parent issue waits for its answer. */
  question: durationSchema.prefault("3d"),
  /** How long an agent's sub-issue may lie unfinished, with nothing to come, before its parent is told. */
  sub_issue_idle: durationSchema.prefault("10m"),
  /** How long a commit may have no checks before a wakeup stops waiting for them. */
  checks_start: durationSchema.prefault("5m"),
  /** How long a host may be silent before it counts as offline. */
  host_silence: durationSchema.prefault("45s"),
  /** How long a run waits for a host before its fallback agent takes over, and before it fails. */
  fallback_wait: durationSchema.prefault("60s"),
  host_wait: durationSchema.prefault("24h"),
  /** The wait before retrying after a provider's passing fault. It doubles with each attempt. */
  retry_backoff: durationSchema.prefault("5s"),
});

export const configSchema = z.strictObject({
  default_agent: nameSchema.optional(),
  default_project: nameSchema.optional(),
  context: z.string().default(""),
  agents: z.record(nameSchema, agentSchema),
  squads: z.record(nameSchema, squadSchema).default({}),
  people: z.record(nameSchema, personSchema).default({}),
  projects: z.record(nameSchema, projectSchema).default({}),
  mcp: z.record(nameSchema, mcpServerSchema).default({}),
  connectors: z
    .strictObject({
      github: githubSchema.optional(),
      linear: linearSchema.optional(),
      slack: slackSchema.optional(),
      discord: discordSchema.optional(),
    })
    .default({}),
  budgets: budgetsSchema.default({}),
  autopilots: z.record(nameSchema, autopilotSchema).default({}),
  limits: limitsSchema.prefault({}),
  /** How long transcripts and other records of finished work are kept. */
  retention: durationSchema.prefault("30d"),
});

/** A checked configuration. A name that refers to an agent, squad, person or project is spelled as its key is. */
export type Config = z.infer<typeof configSchema>;

export interface LiveConfig {
  /** The last good configuration. */
  readonly current: Config;
  /** The folder that relative paths in it start from. */
  readonly directory: string;
  /** Has each new configuration go through `step` before it is used. If that fails, it is not used. */
  prepareWith(step: (next: Config) => Promise<void>): void;
  onChange(listener: () => void): void;
}

/** The key of `record` that `name` means, whatever its letter case. */
export function findKey(record: Record<string, unknown>, name: string): string | undefined {
  const wanted = name.toLowerCase();
  return Object.keys(record).find((key) => key.toLowerCase() === wanted);
}

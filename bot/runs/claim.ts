import type { AgentConfig } from "../../core/config/agent.ts";
import type { Config } from "../../core/config/schema.ts";
import { messageOf } from "../../core/errors.ts";
import type { Claim, ClaimedAgent } from "../../core/protocol/claim.ts";
import type { Host } from "../../core/protocol/methods.ts";
import { claimRuns } from "../../queue/claim.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { screenBudgets } from "../budgets/spent.ts";
import { capsFor, loadHosts } from "../hosts/capacity.ts";
import { notesFor } from "../memory/notes.ts";
import { own } from "../names.ts";
import { workingProject } from "../projects.ts";
import { briefingFor } from "../squads/briefing.ts";
import { type ClaimedRun, readClaimed } from "./claim-context.ts";
import { failRun } from "./fail.ts";

/** Claims runs for a host, with everything that it needs to start them. */
export async function claimFor(bot: Bot, host: Host, slots: number): Promise<Claim[]> {
  const { claimed, config } = await inTransaction(bot, async (tx) => {
    const caps = capsFor(host, await loadHosts(tx.sql), tx.config);
    const runs = await claimRuns(tx, host.id, slots, caps, (jobs) => screenBudgets(tx, jobs));
    if (runs.length === 0) return { claimed: [], config: tx.config };
    const read = await readClaimed(tx, runs);
    const notes = await notesFor(tx.sql, read);
    return { claimed: read.map((one) => ({ ...one, notes: notes.get(one.run.id) ?? [] })), config: tx.config };
  });
  for (const { run } of claimed) {
    bot.metrics.claimed(run);
    bot.log.info({ run: run.id, thread: run.thread, agent: run.agent, host: host.name }, "run claimed");
  }
  const claims = await Promise.all(
    claimed.map((one) =>
      toClaim(bot, config, one).catch(async (error) => {
        const message = `It could not be prepared: ${messageOf(error)}`;
        await inTransaction(bot, (tx) => failRun(tx, one.run, { kind: "provider_unavailable", message }));
        return [];
      }),
    ),
  );
  return claims.flat();
}

async function toClaim(
  bot: Bot,
  config: Config,
  { run, thread, pair, hasNotes: _, ...context }: ClaimedRun & Pick<Claim, "notes">,
): Promise<Claim> {
  const agent = own(config.agents, run.agent);
  if (!agent) throw new Error(`${run.agent} is no longer in the configuration.`);
  const { ref, kind, title, body, trusted, state, files } = thread;
  return {
    ...context,
    run: run.id,
    attempt: run.attempt,
    role: run.squad ? "leader" : "worker",
    queueKey: run.queue_key,
    agent: claimedAgent(bot, config, run.agent, agent),
    project: await workingProject(bot, thread),
    context: config.context,
    configDirectory: bot.config.directory,
    thread: {
      ...{ ref, kind, title, body, trusted, state, files },
      url: thread.url ?? undefined,
      parent: thread.parent ?? undefined,
      pull: thread.pull ?? undefined,
    },
    environment: pair.environment ?? undefined,
    session: pair.session ?? undefined,
    contextLost: pair.had_context && !pair.session,
    squad: run.squad ? briefingFor(bot, config, run.squad, run.agent) : undefined,
    limits: { idleMs: config.limits.idle, toolCallMs: config.limits.tool_call, runMs: config.limits.run },
  };
}

function claimedAgent(bot: Bot, config: Config, name: string, agent: AgentConfig): ClaimedAgent {
  const shared = Object.entries(config.mcp).filter(([server]) => agent.mcp.includes(server));
  const ownServers = agent.mcp.flatMap((entry) => (typeof entry === "string" ? [] : Object.entries(entry)));
  return {
    ...agent,
    name,
    skills: bot.skills.refs(agent.skills, bot.config.directory),
    mcp: Object.fromEntries([...shared, ...ownServers]),
  };
}

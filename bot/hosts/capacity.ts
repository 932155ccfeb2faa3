import { createHash } from "node:crypto";
import type { AgentConfig } from "../../core/config/agent.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Host } from "../../core/protocol/methods.ts";
import { tierOf } from "../../queue/jobs.ts";
import type { Run } from "../../queue/rows.ts";
import type { Sql } from "../../queue/sql.ts";
import { code, own } from "../names.ts";

export interface KnownHost {
  info: Host;
  online: boolean;
  /** `crewline pause` holds every host. */
  paused: boolean;
  /** The provider accounts whose quota is spent there, each with its reset time. */
  holds: Record<string, string>;
}

export interface Capacity {
  hosts: KnownHost[];
  active: Pick<Run, "agent" | "queue_key" | "host">[];
}

export function loadHosts(sql: Sql): Promise<KnownHost[]> {
  return sql<KnownHost>`
    select info, online, exists (select from pause) as paused,
      (select coalesce(jsonb_object_agg(account, until), '{}') from quota_holds where host = id and until > now()) as holds
    from hosts order by id`;
}

export async function loadCapacity(sql: Sql): Promise<Capacity> {
  const active = await sql<Run>`
    select agent, queue_key, host from runs where state in ('dispatched', 'waiting_local_directory', 'running')`;
  return { hosts: await loadHosts(sql), active };
}

export function serves(host: Host, agent: AgentConfig): boolean {
  const runnable = agent.command !== undefined || host.providers.some(({ name }) => name === agent.provider);
  return runnable && agent.labels.every((label) => host.labels.includes(label));
}

/** Agents that log in to a provider in the same way share its quota. */
export function accountOf({ provider, command, env }: AgentConfig): string {
  const login = Object.entries(env).filter(([name]) => /API_KEY|AUTH|BASE_URL/.test(name));
  return `${provider} ${createHash("sha256")
    .update(JSON.stringify([command, login.sort()]))
    .digest("hex")
    .slice(0, 12)}`;
}

/** The tiers that a host may claim, with each one's cap: its own, and those of hosts that cannot take theirs. */
export function capsFor(host: Host, hosts: KnownHost[], config: Config): Record<string, number> {
  if (hosts.some(({ paused }) => paused)) return {};
  const holds = hosts.find(({ info }) => info.id === host.id)?.holds ?? {};
  const onHold = Object.keys(holds).length > 0;
  const caps: Record<string, number> = {};
  for (const [name, agent] of Object.entries(config.agents)) {
    if (!serves(host, agent) || (onHold && holds[accountOf(agent)])) continue;
    const unable = hosts.filter((other) => !isAvailable(other, agent)).map(({ info }) => ({ id: info.id }));
    for (const place of [{}, { id: host.id }, { name: host.name }, ...unable])
      caps[tierOf(name, place)] = agent.max_concurrent;
  }
  return caps;
}

/** The hosts that could take a pending run, were they free. */
export function hostsFor(run: Run, agent: AgentConfig, hosts: KnownHost[]): KnownHost[] {
  return hosts.filter((host) => isAvailable(host, agent) && (run.required_host ?? host.info.name) === host.info.name);
}

/** When the quota resets, if that is all that every one of these hosts is waiting for. */
export function quotaReset(agent: AgentConfig, hosts: KnownHost[]): Date | undefined {
  const resets = hosts.map(({ holds }) => Date.parse(holds[accountOf(agent)] ?? ""));
  return resets.length > 0 && !resets.some(Number.isNaN) ? new Date(Math.min(...resets)) : undefined;
}

/** Why a run has not started, or which person it waits for. */
export function waitingReason(run: Run, { hosts, active }: Capacity, config: Config): string | undefined {
  if (run.waiting) return run.waiting;
  if (run.state === "waiting_local_directory") return "Waiting for another run to leave the project's directory.";
  if (run.state === "deferred") return run.defer_reason ?? undefined;
  const agent = own(config.agents, run.agent);
  if (run.state !== "queued" || !agent) return undefined;
  if (hosts.some(({ paused }) => paused)) return "Paused, until someone runs `crewline resume`.";
  const usable = hostsFor(run, agent, hosts);
  if (usable.length === 0) return noHostReason(run, agent, hosts);
  const reset = quotaReset(agent, usable);
  if (reset) return waitingForQuota(reset);
  const busy = active.filter((other) => other.agent === run.agent);
  if (busy.some((other) => other.queue_key === run.queue_key)) return "Waiting for its current run here to end.";
  if (busy.length >= agent.max_concurrent) return `Waiting: it is at its cap of ${agent.max_concurrent} at a time.`;
  const [full] = usable.every(({ info }) => info.full) ? usable : [];
  if (full) return `Waiting: the ${full.info.full} of host ${code(full.info.name)} is nearly full.`;
  const hasRoom = ({ info }: KnownHost): boolean => active.filter(({ host }) => host === info.id).length < info.slots;
  return usable.some(hasRoom) ? "About to start." : "Waiting for a free slot.";
}

export function waitingForQuota(reset: Date): string {
  return `Waiting for the usage quota to reset at ${reset.toISOString().slice(0, 16).replace("T", " ")} UTC.`;
}

export function noHostReason(run: Run, agent: AgentConfig, hosts: KnownHost[]): string {
  if (run.required_host) return `Waiting for host ${code(run.required_host)}, which has the project's directory.`;
  const online = hosts.filter(({ online, info }) => online && !info.draining);
  if (online.length === 0) return "Waiting for a host: none is online. Start one with `crewline daemon`.";
  if (online.some(({ info }) => serves(info, { ...agent, labels: [] }))) {
    return `Waiting for a host with the labels ${agent.labels.map(code).join(", ")}.`;
  }
  return `Waiting for a host: none has the ${code(agent.provider)} CLI. Install it on the daemon's PATH.`;
}

function isAvailable({ info, online }: KnownHost, agent: AgentConfig): boolean {
  return online && !info.draining && serves(info, agent);
}

import { type Config, findKey } from "../core/config/schema.ts";
import { UserError } from "../core/errors.ts";
import { suggest } from "../core/suggest.ts";

/** The agent or squad that someone typed, spelled as in the configuration. */
export function resolveName(config: Config, typed: string): string | undefined {
  return findKey(config.agents, typed) ?? findKey(config.squads, typed);
}

export function allNames(config: Config): string[] {
  return [...Object.keys(config.agents), ...Object.keys(config.squads)];
}

export function unknownName(config: Config, typed: string): string {
  const close = suggest(typed, allNames(config));
  const hint = close ? `Did you mean ${code(close)}?` : `There are: ${allNames(config).map(code).join(", ")}.`;
  return `There is no agent or squad called ${code(typed)}. ${hint}`;
}

/** The agent or squad for an API call, or a refusal. */
export function chooseName(config: Config, typed: string | undefined): string {
  if (typed === undefined) throw new UserError("There is no default agent. Name one with --agent.");
  const name = resolveName(config, typed.trim().replace(/^@/, ""));
  if (!name) throw new UserError(unknownName(config, typed));
  return name;
}

/** Who runs for a name: the agent itself, or the squad's leader unless another stands in for it. */
export function agentFor(
  config: Config,
  name: string,
  standIns: Record<string, string> = {},
): { agent: string; squad: string | null } {
  const squad = own(config.squads, name);
  return squad ? { agent: own(standIns, name) ?? squad.leader, squad: name } : { agent: name, squad: null };
}

/** Looks a name up without finding `constructor` and the like. */
export function own<Value>(record: Record<string, Value>, name: string): Value | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

/** A short name as Markdown code, whatever it holds. */
export function code(name: string): string {
  return `\`${name.replace(/[`\s]+/g, " ").slice(0, 200)}\``;
}

import type { AgentConfig } from "../core/config/agent.ts";
import { type Config, findKey } from "../core/config/schema.ts";
import { idOf, type Platform } from "../core/refs.ts";

export interface Originator {
  id: string;
  name: string;
  groups: string[];
}

/** Whether an agent's `allow` list, if it has one, lets this person use it. */
export function isAllowed(config: Config, agent: AgentConfig, person: Originator): boolean {
  const held = [person.id, ...person.groups].map((id) => id.toLowerCase());
  return (
    agent.allow?.some((entry) => {
      const accounts = accountsOf(config, entry);
      if (accounts.length > 0) return accounts.some((account) => held.includes(account.toLowerCase()));
      const wanted = entry.trim().replace(/^@/, "").toLowerCase();
      return held.some((id) => id === wanted || idOf(id) === wanted);
    }) ?? true
  );
}

/** The id on `platform` of the person that a member link names, as far as `people` tells. */
export function accountOn(config: Config, name: string, platform: Platform): string {
  const accounts = accountsOf(config, name);
  const account = accounts.find((id) => id.startsWith(`${platform}:`));
  if (account) return account;
  // On GitHub a login is all that an agent would know of someone.
  return platform === "github" && accounts.length === 0 && !name.includes(":") ? `github:${name}` : name;
}

/** The key under `people` of the person who has this key or this id. */
export function personName(config: Config, name: string): string | undefined {
  const wanted = name.toLowerCase();
  const isTheirs = (person: string): boolean => idsOf(config, person).some((id) => id.toLowerCase() === wanted);
  return findKey(config.people, name) ?? Object.keys(config.people).find(isTheirs);
}

export function accountsOf(config: Config, name: string): string[] {
  const person = personName(config, name);
  return person ? idsOf(config, person) : [];
}

/** Each way that one person may be named, in lower case. */
export function everyIdOf(config: Config, name: string): string[] {
  return [name, personName(config, name) ?? name, ...accountsOf(config, name)].map((id) => id.toLowerCase());
}

function idsOf(config: Config, person: string): string[] {
  return Object.entries(config.people[person] ?? {}).map(([platform, id]) => `${platform}:${id}`);
}

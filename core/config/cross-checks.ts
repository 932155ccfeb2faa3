import { messageOf } from "../errors.ts";
import {
  PROVIDER_HOME_VARIABLES,
  PROVIDERS_THAT_ASK,
  PROVIDERS_WITHOUT_MCP,
  PROVIDERS_WITHOUT_THINKING,
} from "../providers.ts";
import { platformOf } from "../refs.ts";
import { THREAD_COMMANDS } from "../thread-commands.ts";
import type { AgentConfig } from "./agent.ts";
import { checkBudgets } from "./budgets.ts";
import { hint, type KeyPath, type Problem } from "./problem.ts";
import type { Config } from "./schema.ts";

export const SECTIONS = ["agents", "squads", "people", "projects", "mcp", "autopilots"] as const;
type Section = (typeof SECTIONS)[number];

/** A configuration in which an entry of the wrong shape is left with only its name. */
export type Draft = Pick<Config, "default_agent" | "default_project"> &
  Partial<Pick<Config, "budgets">> & {
    [Name in Section]: Record<string, Config[Name][string] | undefined>;
  };

interface Checker {
  report(path: KeyPath, message: string): void;
  /** Gives `name` as its key in one of `sections` spells it, or reports that there is none. */
  resolve(path: KeyPath, name: string, ...sections: Section[]): string;
}

const RESERVED_NAMES: string[] = [...THREAD_COMMANDS, "note", "new", "all"];
const RESERVED_VARIABLES = ["HOME", "PATH", "USER", "SHELL", "TERM", "TMPDIR", ...PROVIDER_HOME_VARIABLES];
const MAX_DESCRIPTION = 255;

/** Checks what no single key shows, and rewrites each reference in `config` to its key's spelling. */
export function crossCheck(config: Draft): Problem[] {
  const problems: Problem[] = [];
  const checker = createChecker(config, problems);
  const { report, resolve } = checker;

  checkNames(config, ["agents", "squads", "people"], RESERVED_NAMES, checker);
  checkNames(config, ["projects"], [], checker);
  checkNames(config, ["mcp"], [], checker);
  config.default_agent &&= resolve(["default_agent"], config.default_agent, "agents", "squads");
  config.default_project &&= resolve(["default_project"], config.default_project, "projects");
  for (const [name, agent] of Object.entries(config.agents)) if (agent) checkAgent(["agents", name], agent, checker);
  for (const cycle of fallbackCycles(config.agents))
    report(["agents", cycle[0] ?? "", "fallback"], `goes in a circle (${cycle.join(" → ")}). Remove one fallback`);
  checkSquads(config, checker);
  checkProjects(config, checker);
  checkAutopilots(config, checker);
  problems.push(...checkBudgets(config.agents, config.budgets));
  return problems;
}

function createChecker(config: Draft, problems: Problem[]): Checker {
  const keys = new Map<string, string>();
  for (const section of SECTIONS)
    for (const key of Object.keys(config[section])) keys.set(`${section}/${key.toLowerCase()}`, key);
  return {
    report: (path, message) => void problems.push({ path, message }),
    resolve(path, name, ...sections) {
      const key = sections.map((section) => keys.get(`${section}/${name.toLowerCase()}`)).find(Boolean);
      if (key) return key;
      const choices = sections.flatMap((section) => Object.keys(config[section]));
      problems.push({
        path,
        message: `names "${name}", which is not under ${sections.join(" or ")}. ${hint(name, choices)}`,
      });
      return name;
    },
  };
}

function checkNames(config: Draft, sections: Section[], reserved: string[], { report }: Checker): void {
  const taken = new Map<string, string>();
  for (const section of sections) {
    for (const name of Object.keys(config[section])) {
      const folded = name.toLowerCase();
      const first = taken.get(folded);
      if (reserved.includes(folded)) report([section, name], "is a word with its own meaning in a thread. Rename it");
      else if (first) report([section, name], `has the same name as ${first}, letter case aside. Rename one`);
      else taken.set(folded, `${section}.${name}`);
    }
  }
}

function checkAgent(path: KeyPath, agent: AgentConfig, checker: Checker): void {
  const { report, resolve } = checker;
  if (!agent.command && (agent.provider === "command" || agent.provider === "acp"))
    report([...path, "command"], `is required with provider ${agent.provider}. Write it like [node, agent.js]`);
  if ([...agent.description].length > MAX_DESCRIPTION)
    report([...path, "description"], `is over ${MAX_DESCRIPTION} characters. Move the rest to instructions`);
  if ((agent.mcp.length > 0 || agent.inherit_mcp) && PROVIDERS_WITHOUT_MCP.includes(agent.provider)) {
    const key = agent.mcp.length > 0 ? "mcp" : "inherit_mcp";
    report([...path, key], `cannot be used: provider ${agent.provider} has no MCP. Remove it`);
  }
  if (agent.thinking && PROVIDERS_WITHOUT_THINKING.includes(agent.provider))
    report([...path, "thinking"], `cannot be set on provider ${agent.provider}. Remove it`);
  if (agent.approvals.length > 0 && !PROVIDERS_THAT_ASK.includes(agent.provider)) {
    const fix = `Remove it, or use one of ${PROVIDERS_THAT_ASK.join(", ")}`;
    report([...path, "approvals"], `cannot be used: provider ${agent.provider} cannot ask before it acts. ${fix}`);
  }
  if (agent.model && agent.provider === "command")
    report([...path, "model"], "cannot be set on provider command. Remove it");
  checkEnv([...path, "env"], agent.env, checker);
  agent.fallback &&= resolve([...path, "fallback"], agent.fallback, "agents");
  agent.allow &&= agent.allow.map((who, index) => resolveAllowed([...path, "allow", index], who.trim(), checker));
  agent.mcp = agent.mcp.map((entry, index) =>
    typeof entry === "string" ? resolve([...path, "mcp", index], entry, "mcp") : entry,
  );
}

/** A key under `people`, or an account, group or role on a platform. */
function resolveAllowed(path: KeyPath, who: string, { report, resolve }: Checker): string {
  if (!who.includes(":")) return resolve(path, who, "people");
  const id = who.replace(/^(.*?)\s*:\s*/, (_prefix, platform: string) => `${platform.toLowerCase()}:`);
  try {
    platformOf(id);
  } catch (error) {
    report(path, messageOf(error));
  }
  return id;
}

function checkEnv(path: KeyPath, env: Record<string, string>, { report }: Checker): void {
  for (const key of Object.keys(env)) {
    if (!/^[A-Za-z_]\w*$/.test(key)) report([...path, key], "is not a variable's name. Use letters, digits and _");
    else if (/^CREWLINE_/i.test(key) || RESERVED_VARIABLES.includes(key))
      report([...path, key], "is set by Crewline for each run. Remove it");
  }
}

function fallbackCycles(agents: Draft["agents"]): string[][] {
  const cycles: string[][] = [];
  const visited = new Set<string>();
  for (const start of Object.keys(agents)) {
    const chain: string[] = [];
    let name: string | undefined = start;
    for (; name && !visited.has(name); name = agents[name]?.fallback) {
      visited.add(name);
      chain.push(name);
    }
    if (name && chain.includes(name)) cycles.push([...chain.slice(chain.indexOf(name)), name]);
  }
  return cycles;
}

function checkSquads(config: Draft, { report, resolve }: Checker): void {
  for (const [name, squad] of Object.entries(config.squads)) {
    if (!squad) continue;
    squad.leader = resolve(["squads", name, "leader"], squad.leader, "agents");
    const listed = new Set<string>();
    for (const [index, member] of squad.members.entries()) {
      const path = ["squads", name, "members", index];
      member.name = resolve(path, member.name, "agents", "people");
      if (listed.has(member.name)) report(path, `lists "${member.name}" a second time. Keep one`);
      listed.add(member.name);
    }
  }
}

function checkProjects(config: Draft, checker: Checker): void {
  const claims = new Map<string, string>();
  for (const [name, project] of Object.entries(config.projects)) {
    if (!project) continue;
    const path = ["projects", name];
    project.default_agent &&= checker.resolve([...path, "default_agent"], project.default_agent, "agents", "squads");
    checkEnv([...path, "env"], project.env, checker);
    for (const [index, source] of project.sources.entries()) {
      const owner = claims.get(source) ?? name;
      claims.set(source, owner);
      if (owner !== name)
        checker.report([...path, "sources", index], `claims ${source}, as project ${owner} does. Keep it in one`);
    }
  }
}

function checkAutopilots(config: Draft, checker: Checker): void {
  const { resolve } = checker;
  checkNames(config, ["autopilots"], [], checker);
  for (const [name, autopilot] of Object.entries(config.autopilots)) {
    if (!autopilot) continue;
    const path = ["autopilots", name];
    autopilot.agent = resolve([...path, "agent"], autopilot.agent, "agents", "squads");
    autopilot.project &&= resolve([...path, "project"], autopilot.project, "projects");
    autopilot.owner &&= resolve([...path, "owner"], autopilot.owner, "people");
  }
}

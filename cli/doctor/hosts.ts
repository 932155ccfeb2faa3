import { serves } from "../../bot/hosts/capacity.ts";
import type { AgentConfig } from "../../core/config/agent.ts";
import { usesBubblewrap } from "../../core/config/sandbox.ts";
import type { Config } from "../../core/config/schema.ts";
import type { Host } from "../../core/protocol/methods.ts";
import type { ProviderName } from "../../core/providers.ts";
import { namesLogin } from "../../daemon/host/provider-login.ts";
import { PROVIDERS } from "../../daemon/providers/list.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";

type KnownHost = Host & { online: boolean };

/** Judges what hosts say of themselves. Without the configuration, every CLI that a host has is taken as wanted. */
export function checkHosts(hosts: KnownHost[], config?: Config): Finding[] {
  const online = hosts.filter((host) => host.online);
  const offline = hosts
    .filter((host) => !online.some(({ name }) => name === host.name))
    .map(({ name }) => warning(`${name} is offline. If it should serve, run \`crewline daemon\` there.`));
  if (online.length === 0) return [failed("No host is online. Run `crewline daemon` on one."), ...offline];
  const agents = Object.entries(config?.agents ?? {});
  return [
    ...online.flatMap((host) => checkHost(host, config && Object.values(config.agents))),
    ...agents.flatMap(([name, agent]) =>
      online.some((host) => serves(host, agent)) ? [] : unserved(name, agent, online),
    ),
    ...offline,
  ];
}

function checkHost(host: Host, agents?: AgentConfig[]): Finding[] {
  const { name, providers, withoutLogin = [], sandboxProblem, full } = host;
  const served = agents?.filter((agent) => serves(host, agent));
  const clis = providers.map((cli) => `${cli.name} ${cli.version ?? ""}`.trim()).join(", ");
  const findings = [ok(`${name} has ${clis || "no agent CLI"}.`)];
  for (const cli of withoutLogin as ProviderName[]) {
    const provider = PROVIDERS[cli];
    const needed = served?.some((agent) => agent.provider === cli && !namesLogin(provider, agent.env)) ?? true;
    // A CLI may keep a key in its own settings, where it is not looked for.
    if (provider && needed)
      findings.push(warning(`${name}: no login for ${cli} was found. There, ${provider.howToLogIn}.`));
  }
  if (sandboxProblem && served?.some(({ sandbox }) => usesBubblewrap(sandbox)))
    findings.push(failed(`${name}: ${sandboxProblem}`));
  if (full) findings.push(failed(`${name} starts no run while its ${full} is nearly full. Free some.`));
  return findings;
}

function unserved(name: string, agent: AgentConfig, hosts: Host[]): Finding {
  const hasCli = hosts.some((host) => serves(host, { ...agent, labels: [] }));
  const fix = hasCli
    ? `none has the labels ${agent.labels.join(", ")}. Add them to \`labels\` in a host's daemon.yaml`
    : `none has \`${PROVIDERS[agent.provider].executable}\` on its PATH. Install it, or change the agent's provider`;
  return failed(`No host can run ${name}: ${fix}.`);
}

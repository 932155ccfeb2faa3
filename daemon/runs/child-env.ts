import { CREDENTIAL_VARIABLES } from "../../core/environment.ts";
import type { Claim } from "../../core/protocol/claim.ts";
import { refusal } from "../host/permissions.ts";
import { matchesAny } from "../host/variable-names.ts";
import { RunFailure } from "../providers/provider.ts";
import type { Workspace } from "../workspace.ts";

const BASICS = [
  ...["USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "LC_*"],
  ...["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"],
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"],
];

/** `$${VAR}` is the text `${VAR}`. */
const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)\}/g;
const SECRET_NAME = /TOKEN|KEY|SECRET|PASSWORD|PASSWD|CREDENTIAL/i;

/** A shorter secret, such as a database's password `postgres`, turns up inside other values by chance. */
const DISTINCTIVE_LENGTH = 16;

type HostSide = Pick<Workspace, "settings" | "limits" | "redactor">;

/** The variables of the host and the configuration that an agent gets. Everything else is left out. */
export function childEnv(
  { agent, project }: Pick<Claim, "agent" | "project">,
  loginVariables: string[],
  host: HostSide,
): Record<string, string> {
  const env: Record<string, string> = {};
  const passed = [...BASICS, ...loginVariables];
  for (const [name, value] of Object.entries(host.settings.env))
    if (value !== undefined && matchesAny(passed, name) && !isOwnCredential(name, host)) env[name] = value;
  for (const [name, value] of Object.entries({ ...project?.env, ...agent.env }))
    env[name] = resolveVariables(value, host);
  host.redactor.addVariables(Object.entries(env));
  return env;
}

/** Replaces each `${VAR}` with the host's value, which is redacted from then on. */
export function resolveVariables(text: string, host: HostSide): string {
  return text.replace(VARIABLE, (whole, escaped: string, name: string) => {
    if (escaped) return whole.slice(1);
    const { limits, settings, redactor } = host;
    if (isOwnCredential(name, host))
      throw failure(
        `${whole} is one of Crewline's own credentials, which no agent gets. Give the agent one of its own, in another variable.`,
      );
    if (limits && !matchesAny(limits.allow.variables, name)) throw refusal(limits, whole, "variables", name);
    const value = settings.env[name];
    if (!value)
      throw failure(
        `${whole} is not set on this host. Set it in the daemon's environment or in ${settings.envPath}, and restart the daemon.`,
      );
    if (!matchesAny(["HOME", "PATH", ...BASICS], name)) redactor.add([value]);
    redactor.addVariables([[name, value]]);
    return value;
  });
}

/** What is left of a claim on a fork's pull request, whose code nobody has vouched for. */
export function withoutSecrets(claim: Claim, loginVariables: string[]): Claim {
  const { agent, project } = claim;
  const env = Object.entries(agent.env).filter(([name]) => matchesAny(loginVariables, name));
  const mcp = Object.entries(agent.mcp).filter(
    ([, server]) =>
      Object.keys("url" in server ? server.headers : server.env).length === 0 &&
      JSON.stringify(server).search(VARIABLE) < 0,
  );
  return {
    ...claim,
    agent: { ...agent, env: Object.fromEntries(env), mcp: Object.fromEntries(mcp), inherit_mcp: false },
    project: project && { ...project, env: {} },
  };
}

/** By name, or by value, since the same token is often exported under two names. */
function isOwnCredential(name: string, { settings }: HostSide): boolean {
  if (name.startsWith("CREWLINE_") || name === "DATABASE_URL" || CREDENTIAL_VARIABLES.includes(name)) return true;
  const value = settings.env[name] ?? "";
  return settings.secrets.some((secret) =>
    secret.length >= DISTINCTIVE_LENGTH ? value.includes(secret) : value === secret && SECRET_NAME.test(name),
  );
}

function failure(message: string): RunFailure {
  return new RunFailure({ kind: "error", message });
}

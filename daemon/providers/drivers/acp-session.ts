import { z } from "zod";
import { VERSION } from "../../../core/package.ts";
import type { Cli } from "../cli.ts";
import { type ProviderMcpServer, type ProviderSpec, RunFailure } from "../provider.ts";
import type { Rpc } from "../rpc.ts";

export interface AcpSessionCli extends Cli {
  /** What `setUp` has already told it; the rest is set through the protocol. */
  configures: ("model" | "thinking" | "mcp")[];
}

const capabilitiesSchema = z.object({
  agentCapabilities: z.object({
    loadSession: z.boolean().optional(),
    sessionCapabilities: z.object({ resume: z.object({}).nullish() }).optional(),
  }),
});

const choiceSchema = z.object({ value: z.string() });
const optionSchema = z.object({
  id: z.string(),
  category: z.string().nullish(),
  options: z.array(z.union([choiceSchema, z.object({ options: z.array(choiceSchema) })])).catch([]),
});
type ConfigOption = z.infer<typeof optionSchema>;
const optionsSchema = z.object({ configOptions: z.array(optionSchema) });

/** Names that CLIs give each thinking level, the closest first. */
const LEVELS = {
  off: ["off", "none", "minimal"],
  low: ["low", "on"],
  medium: ["medium", "on"],
  high: ["high", "on"],
  max: ["max", "xhigh", "high", "on"],
};

/** The method that resumes a session, if the CLI has one. `session/resume` spares a replay of the history. */
export async function initialize(rpc: Rpc): Promise<string | undefined> {
  const clientInfo = { name: "crewline", version: VERSION };
  const response = await rpc.request("initialize", { protocolVersion: 1, clientCapabilities: {}, clientInfo });
  const capabilities = capabilitiesSchema.safeParse(response).data?.agentCapabilities;
  if (capabilities?.sessionCapabilities?.resume) return "session/resume";
  return capabilities?.loadSession ? "session/load" : undefined;
}

export function sessionParams(spec: ProviderSpec, cli: AcpSessionCli): object {
  const servers = cli.configures.includes("mcp") ? [] : Object.entries(spec.mcp);
  return { cwd: spec.cwd, mcpServers: servers.map(([name, server]) => acpFormat(name, server)) };
}

/** Sets the model and thinking level. `session` is the response that opened the session. */
export async function configure(
  rpc: Rpc,
  { agent }: ProviderSpec,
  cli: AcpSessionCli,
  sessionId: string,
  session: unknown,
): Promise<void> {
  let options = optionsSchema.safeParse(session).data?.configOptions ?? [];
  const set = async ({ id: configId }: ConfigOption, value: string): Promise<void> => {
    const response = await rpc.request("session/set_config_option", { sessionId, configId, value });
    options = optionsSchema.safeParse(response).data?.configOptions ?? options;
  };

  if (agent.model && !cli.configures.includes("model")) {
    const option = options.find(({ category }) => category === "model");
    if (option) await set(option, agent.model);
    else await rpc.request("session/set_model", { sessionId, modelId: agent.model });
  }
  if (agent.thinking && !cli.configures.includes("thinking")) {
    const option = options.find(({ category }) => category === "thought_level");
    const offered = option?.options.flatMap((choice) => ("value" in choice ? choice : choice.options)) ?? [];
    const level = LEVELS[agent.thinking].find((name) => offered.some(({ value }) => value === name));
    if (option && level) return set(option, level);
    const message = `${cli.title} offers no thinking level "${agent.thinking}" for this model. Change or remove the agent's \`thinking\` in crewline.yaml.`;
    throw new RunFailure({ kind: "error", message });
  }
}

function acpFormat(name: string, server: ProviderMcpServer): object {
  const pairs = (values: Record<string, string>): object[] =>
    Object.entries(values).map(([key, value]) => ({ name: key, value }));
  if ("url" in server) return { type: "http", name, url: server.url, headers: pairs(server.headers) };
  return { name, command: server.command[0], args: server.command.slice(1), env: pairs(server.env) };
}

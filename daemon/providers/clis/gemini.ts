import { option, runtimeFile } from "../cli.ts";
import type { AcpCli } from "../drivers/acp.ts";
import { hostSettings, hostVariables, pick, section } from "../host-settings.ts";
import { allowedServerFlags, inheritedServers } from "../mcp-servers.ts";

const SETTINGS = ".gemini/settings.json";
/** The Pro models cannot stop thinking. */
/** As an administrator's policy, this outranks every setting and policy that the agent can write. */
const ALWAYS_ASK = '[[rule]]\ntoolName = "*"\ndecision = "ask_user"\npriority = 999\n';
const THINKING_BUDGETS = { off: 512, low: 1024, medium: 8192, high: 16_384, max: 24_576 };

export const gemini: AcpCli = {
  title: "Gemini CLI",
  executable: "gemini",
  briefFile: "GEMINI.md",
  skillFolder: { under: "cwd", path: ".gemini/skills" },
  loginVariables: [
    "GEMINI_API_KEY",
    "GEMINI_MODEL",
    "GOOGLE_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_GENAI_USE_*",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
  ],
  logins: [".gemini/oauth_creds.json", ".gemini/google_accounts.json"],
  howToLogIn: "run `gemini` and sign in, or set GEMINI_API_KEY for the daemon",
  configures: ["model", "thinking"],
  countsCacheAsInput: true,
  setUp(spec) {
    const { model, thinking } = spec.agent;
    const host = hostSettings(spec, SETTINGS);
    const mcpServers = inheritedServers(spec, host.mcpServers);
    const thinkingConfig = thinking && { thinkingBudget: THINKING_BUDGETS[thinking], thinkingLevel: null };
    const override = { match: { overrideScope: "core" }, modelConfig: { generateContentConfig: { thinkingConfig } } };
    const policy = spec.agent.approvals.length > 0 ? runtimeFile(spec, "always-ask.toml", ALWAYS_ASK) : undefined;
    return {
      args: [
        "--acp",
        ...option("--admin-policy", policy),
        ...option("--model", model),
        ...allowedServerFlags(spec, mcpServers),
      ],
      env: { ...hostVariables(spec, ".gemini/.env", gemini.loginVariables), GEMINI_CLI_TRUST_WORKSPACE: "true" },
      homeFiles: {
        [SETTINGS]: {
          ...pick(host, ["model", "modelConfigs", "privacy"]),
          ...(thinking && { modelConfigs: { ...section(host.modelConfigs), customOverrides: [override] } }),
          security: {
            auth: section(host.security).auth ?? (spec.env.GEMINI_API_KEY && { selectedType: "gemini-api-key" }),
          },
          general: { enableAutoUpdate: false },
          mcpServers,
        },
      },
    };
  },
};

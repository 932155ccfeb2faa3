import { option, runtimeFile } from "../cli.ts";
import type { AcpCli } from "../drivers/acp.ts";
import { hostSettings, hostVariables, pick, section } from "../host-settings.ts";
import { allowedServerFlags, inheritedServers } from "../mcp-servers.ts";

const SETTINGS = ".qwen/settings.json";

/** As system settings, these outrank the ones that the agent can write. */
const ALWAYS_ASK = { permissions: { ask: ["Bash", "Edit", "Write", "WebFetch", "mcp__*"] }, disableAllHooks: true };

export const qwen: AcpCli = {
  title: "Qwen Code",
  executable: "qwen",
  briefFile: "AGENTS.md",
  skillFolder: { under: "cwd", path: ".qwen/skills" },
  loginVariables: ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "DASHSCOPE_API_KEY", "BAILIAN_*"],
  logins: [".qwen/oauth_creds.json"],
  howToLogIn: "run `qwen` and use /auth, or set OPENAI_API_KEY and OPENAI_BASE_URL for the daemon",
  configures: ["model", "thinking"],
  countsCacheAsInput: true,
  announcesToolsEarly: true,
  resultUsage: "unusable",
  setUp(spec) {
    const { model, thinking } = spec.agent;
    const host = hostSettings(spec, SETTINGS);
    const mcpServers = inheritedServers(spec, host.mcpServers);
    const hostModel = section(host.model);
    const effort =
      thinking === "off"
        ? { generationConfig: { ...section(hostModel.generationConfig), reasoning: false } }
        : thinking && { reasoningEffort: thinking };
    return {
      args: [
        "--acp",
        "--approval-mode",
        "default",
        ...option("--model", model),
        ...allowedServerFlags(spec, mcpServers),
      ],
      env: {
        ...hostVariables(spec, ".qwen/.env", qwen.loginVariables),
        // By default the first turn goes ahead without the MCP servers that are still starting.
        QWEN_CODE_LEGACY_MCP_BLOCKING: "1",
        ...(spec.agent.approvals.length > 0 && {
          QWEN_CODE_SYSTEM_SETTINGS_PATH: runtimeFile(spec, "system.json", ALWAYS_ASK),
        }),
      },
      homeFiles: {
        [SETTINGS]: {
          ...pick(host, ["$version", "modelProviders", "env", "privacy"]),
          model: { ...hostModel, ...effort },
          security: { auth: section(host.security).auth ?? (spec.env.OPENAI_API_KEY && { selectedType: "openai" }) },
          general: { enableAutoUpdate: false },
          // Each of these calls the model after a turn, at no run's cost.
          ui: { enableFollowupSuggestions: false },
          memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
          mcpServers,
        },
      },
    };
  },
};

import { type Cli, option, runtimeFile, type Setup } from "../cli.ts";
import { hostSettings, omit, pick, section } from "../host-settings.ts";
import { commonFormat, inheritedServers, ownServers } from "../mcp-servers.ts";
import type { ProviderSpec } from "../provider.ts";

/** These wait for a person at a terminal, or wake the agent after its run has ended. */
const UNUSABLE_TOOLS = "EnterPlanMode,ScheduleWakeup,CronCreate,Monitor,Workflow";
/** Hooks, plugins and permissions belong to the user's own sessions. */
const COPIED_SETTINGS = ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "model", "effortLevel"];

export const claude: Cli = {
  title: "Claude Code",
  executable: "claude",
  briefFile: "CLAUDE.md",
  skillFolder: { under: "cwd", path: ".claude/skills" },
  loginVariables: [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT_*",
    "ANTHROPIC_BEDROCK_*",
    "ANTHROPIC_VERTEX_*",
    "ANTHROPIC_FOUNDRY_*",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_*",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_REGION",
    "CLOUD_ML_REGION",
  ],
  logins: [".claude/.credentials.json"],
  howToLogIn: "run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN for the daemon",
  setUp,
};

function setUp(spec: ProviderSpec): Setup {
  const { model, thinking, approvals } = spec.agent;
  const settings = hostSettings(spec, ".claude/settings.json");
  const state = hostSettings(spec, ".claude.json", ["mcpServers", "primaryApiKey"]);
  const mcpServers = {
    ...inheritedServers(spec, state.mcpServers),
    ...ownServers(spec, (server) => ({ ...commonFormat(server), alwaysLoad: true })),
  };
  return {
    args: [
      ...["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"],
      ...["--include-partial-messages", "--disallowedTools", UNUSABLE_TOOLS],
      ...["--mcp-config", runtimeFile(spec, "mcp.json", { mcpServers }), "--strict-mcp-config"],
      // Unlike bypassing permissions, this also works as root.
      ...["--permission-prompt-tool", "stdio"],
      // A hook in the working directory's settings could change a command after it was judged. Crewline's own stays.
      ...(approvals.length > 0 ? ["--settings", JSON.stringify({ disableAllHooks: true })] : []),
      ...option("--resume", spec.session),
      ...option("--model", model),
      // Some models cannot stop thinking.
      ...option("--effort", thinking === "off" ? "low" : thinking),
    ],
    env: {
      DISABLE_AUTOUPDATER: "1",
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      ...(thinking === "off" && { MAX_THINKING_TOKENS: "0" }),
    },
    homeFiles: {
      ".claude/settings.json": {
        ...pick(settings, COPIED_SETTINGS),
        env: omit(section(settings.env), [...Object.keys(spec.env), "CLAUDE_CONFIG_DIR"]),
      },
      // A Console login is a key in this file, beside the user's projects.
      ...(state.primaryApiKey !== undefined && { ".claude.json": pick(state, ["primaryApiKey"]) }),
    },
  };
}

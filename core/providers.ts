export const PROVIDER_NAMES = [
  "claude",
  "codex",
  "copilot",
  "gemini",
  "opencode",
  "openclaw",
  "cursor",
  "hermes",
  "kimi",
  "kiro",
  "pi",
  "antigravity",
  "qwen",
  "acp",
  "command",
] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

/** Providers that cannot be given MCP servers. */
export const PROVIDERS_WITHOUT_MCP: readonly ProviderName[] = ["command"];

/** Providers that cannot be given a thinking level. Cursor has it in the model's name. */
export const PROVIDERS_WITHOUT_THINKING: readonly ProviderName[] = ["command", "cursor"];

/** Providers that can take a comment in the middle of a turn. */
export const PROVIDERS_THAT_STEER: readonly ProviderName[] = ["claude", "codex", "pi"];

/** Providers that can be made to ask before they use a tool. */
export const PROVIDERS_THAT_ASK: readonly ProviderName[] = [
  "claude",
  "codex",
  "copilot",
  "gemini",
  "opencode",
  "qwen",
  "acp",
];

/** Variables that move a provider's home. Crewline keeps that in the environment, so an agent's `env` may not. */
export const PROVIDER_HOME_VARIABLES: readonly string[] = [
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "HERMES_HOME",
  "GEMINI_CLI_HOME",
  "QWEN_HOME",
  "COPILOT_HOME",
  "KIMI_CODE_HOME",
  "KIMI_SHARE_DIR",
  "PI_CODING_AGENT_DIR",
  "OPENCLAW_HOME",
  "OPENCLAW_STATE_DIR",
];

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
export const PROVIDERS_WITHOUT_MCP: readonly ProviderName[] = ["command", "pi", "antigravity"];

/** Variables that move a provider's home. Crewline sets them, so an agent's `env` may not. */
export const PROVIDER_HOME_VARIABLES: readonly string[] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME"];

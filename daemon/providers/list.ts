import type { ProviderName } from "../../core/providers.ts";
import { claude } from "./clis/claude.ts";
import { codex } from "./clis/codex.ts";
import { command } from "./command.ts";
import { claudeDriver } from "./drivers/claude.ts";
import { codexDriver } from "./drivers/codex.ts";
import { longLived } from "./long-lived.ts";
import type { Provider } from "./provider.ts";

export const PROVIDERS = {
  claude: longLived(claude, claudeDriver),
  codex: longLived(codex, codexDriver),
  command,
} as Record<ProviderName, Provider>;

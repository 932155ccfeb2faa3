import type { ProviderName } from "../../core/providers.ts";
import { antigravity } from "./clis/antigravity.ts";
import { anyAcp } from "./clis/any-acp.ts";
import { claude } from "./clis/claude.ts";
import { codex } from "./clis/codex.ts";
import { copilot } from "./clis/copilot.ts";
import { cursor } from "./clis/cursor.ts";
import { gemini } from "./clis/gemini.ts";
import { hermes } from "./clis/hermes.ts";
import { kimi } from "./clis/kimi.ts";
import { kiro } from "./clis/kiro.ts";
import { openclaw } from "./clis/openclaw.ts";
import { opencode } from "./clis/opencode.ts";
import { pi } from "./clis/pi.ts";
import { qwen } from "./clis/qwen.ts";
import { command } from "./command.ts";
import { acpDriver } from "./drivers/acp.ts";
import { antigravityDriver } from "./drivers/antigravity.ts";
import { claudeDriver } from "./drivers/claude.ts";
import { codexDriver } from "./drivers/codex.ts";
import { cursorDriver } from "./drivers/cursor.ts";
import { openclawDriver } from "./drivers/openclaw.ts";
import { piDriver } from "./drivers/pi.ts";
import { longLived } from "./long-lived.ts";
import { printMode } from "./print-mode.ts";
import type { Provider } from "./provider.ts";

export const PROVIDERS: Record<ProviderName, Provider> = {
  claude: longLived(claude, claudeDriver),
  codex: longLived(codex, codexDriver),
  copilot: longLived(copilot, acpDriver),
  gemini: longLived(gemini, acpDriver),
  opencode: longLived(opencode, acpDriver),
  openclaw: printMode(openclaw, openclawDriver),
  cursor: printMode(cursor, cursorDriver),
  hermes: longLived(hermes, acpDriver),
  kimi: longLived(kimi, acpDriver),
  kiro: longLived(kiro, acpDriver),
  pi: longLived(pi, piDriver),
  antigravity: printMode(antigravity, antigravityDriver),
  qwen: longLived(qwen, acpDriver),
  acp: longLived(anyAcp, acpDriver),
  command,
};

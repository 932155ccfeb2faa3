import type { Command } from "commander";
import { examples } from "../help.ts";
import { plain, print, printAside, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";

export function mcpCommands(program: Command): void {
  program
    .command("mcp")
    .description("manage MCP servers")
    .addHelpText("after", examples("crewline mcp pin docs"))
    .command("pin")
    .description("limit a remote server to its tools as they are now, in crewline.yaml")
    .argument("<server>", "the server's name")
    .argument("[tools...]", "the tools to allow (default: those pinned already, or else all)")
    .option("--all", "allow every tool that the server offers")
    .option("--agent <name>", "the agent whose own server it is")
    .option("--dry-run", "show the tools and change nothing")
    .addHelpText("after", examples("crewline mcp pin docs", "crewline mcp pin tracker search get_issue --dry-run"))
    .action(async (server: string, tools: string[], options: { all?: boolean; agent?: string; dryRun?: boolean }) => {
      const { pinTools } = await import("../pin-tools.ts");
      const result = await withProgress("Asking the server", pinTools({ server, tools, ...options }));
      if (program.opts().json) return printJson(result);
      for (const { name, state, description } of result.tools) print(plain(`${name} (${state})\n  ${description}`));
      printAside(options.dryRun ? "Nothing was written." : `The pins are in ${result.file}.`);
    });
}

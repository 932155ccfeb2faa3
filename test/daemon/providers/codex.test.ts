import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../workdirs/scratch.ts";
import { mcpCommand } from "./decoy-servers.ts";
import { hasSandbox, openCliPair } from "./pair.ts";

test.skipIf(!hasSandbox)(
  "Codex's default model, which calls tools from JavaScript, waits for a slow MCP server and asks before each tool",
  async () => {
    const pair = await openCliPair("codex");
    onTestFinished(pair.close);
    const config = readFileSync(join(pair.hostHome, ".codex/config.toml"), "utf8");
    writeFiles(pair.hostHome, { ".codex/config.toml": config.replace(/^model = .*/, "") });
    const input = `text(await tools.exec_command({ cmd: "echo hi | tee greeting" }));
    text(await tools.mcp__words__tell({}));
    text(await tools.apply_patch("*** Begin Patch\\n*** Add File: notes.md\\n+Noted\\n*** End Patch"));`;
    pair.script(({ tools, toolResults }) =>
      toolResults.length > 0 ? "Done." : { tool: { name: tools.find((name) => /\bexec$/.test(name))!, input } },
    );
    const slowServer = ["sh", "-c", 'sleep 1.5; exec "$@"', "sh", ...mcpCommand("tell", pair.cwd)];
    const agent = await pair.start({
      mcp: { words: { command: slowServer, env: { WORD: "quince" } } },
    });
    const asked: string[] = [];

    const { result, events } = await agent.turn("Work.", {
      onApproval({ id, tool }) {
        asked.push(tool);
        agent.process.answer!(id, true);
      },
    });
    expect(result).toEqual({ state: "completed", text: "Done." });
    expect(asked).toEqual(["shell", "mcp__words__tell", "apply_patch"]);
    expect(events.filter((event) => event.type === "tool_result")).toMatchObject([
      { output: "hi\n", isError: false },
      { output: "The word is quince", isError: false },
      { isError: false },
    ]);
    expect(readFileSync(join(pair.cwd, "notes.md"), "utf8")).toBe("Noted\n");
  },
);

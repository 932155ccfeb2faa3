import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import writeFileAtomic from "write-file-atomic";
import { isMap, isScalar, parseDocument, stringify } from "yaml";
import { loadConfig, parseConfig } from "../core/config/load.ts";
import type { RemoteMcpServer } from "../core/config/mcp.ts";
import type { Config } from "../core/config/schema.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { createRedactor } from "../core/redaction.ts";
import { loadSettings, type Settings } from "../core/settings.ts";
import { decodeText } from "../core/text-file.ts";
import { digestOf, listTools, type Tool } from "../daemon/mcp/pins.ts";
import { resolveServer } from "../daemon/mcp/resolve-server.ts";
import { createUpstream } from "../daemon/mcp/upstream.ts";
import { resolveVariables } from "../daemon/runs/child-env.ts";

export interface PinRequest {
  server: string;
  tools: string[];
  all?: boolean;
  agent?: string;
  dryRun?: boolean;
}

export interface PinResult {
  file: string;
  tools: { name: string; description: string; digest: string; state: "new" | "changed" | "unchanged" | "hidden" }[];
}

interface Entry {
  server: RemoteMcpServer;
  /** Where it is in the file. */
  path: (string | number)[];
}

/** Asks a remote MCP server for its tools, and writes their digests into its entry in the configuration. */
export async function pinTools(request: PinRequest): Promise<PinResult> {
  const settings = loadSettings();
  const { server, path } = findEntry(loadConfig(settings.configPath), request);
  const offered = await fetchTools(request.server, server, settings);
  const names = offered.map(({ name }) => name);
  const unknown = request.tools.find((name) => !names.includes(name));
  if (unknown) throw new UserError(`${request.server} has no tool ${unknown}. Its tools: ${names.join(", ")}.`);

  const before = server.pins;
  const usual = before && !request.all ? Object.keys(before) : names;
  const wanted = request.tools.length > 0 ? request.tools : usual;
  const tools = offered.map((tool): PinResult["tools"][number] => {
    const digest = digestOf(tool);
    const pinned = before && Object.hasOwn(before, tool.name) ? before[tool.name] : undefined;
    const state = !wanted.includes(tool.name)
      ? "hidden"
      : !pinned
        ? "new"
        : pinned === digest
          ? "unchanged"
          : "changed";
    return { name: tool.name, description: String(tool.description ?? ""), digest, state };
  });
  const pins = tools.filter(({ state }) => state !== "hidden").map(({ name, digest }) => [name, digest]);
  if (!request.dryRun) await writePins(settings.configPath, path, Object.fromEntries(pins), request);
  return { file: settings.configPath, tools };
}

function findEntry(config: Config, request: PinRequest): Entry {
  const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
  const shared = Object.entries(config.mcp).map(([name, server]) => ({ name, server, agent: "", path: ["mcp", name] }));
  const own = Object.entries(config.agents).flatMap(([agent, { mcp }]) =>
    mcp.flatMap((item, index) =>
      Object.entries(typeof item === "string" ? {} : item).map(([name, server]) => ({
        ...{ name, server, agent },
        path: ["agents", agent, "mcp", index, name],
      })),
    ),
  );
  const all = [...shared, ...own];
  const named = all.filter(({ name, agent }) => same(name, request.server) && same(agent, request.agent ?? agent));
  const [first] = named;
  if (!first) {
    const known = all.map(({ name, agent }) => (agent ? `${name} (--agent ${agent})` : name)).join(", ") || "none";
    throw new UserError(`There is no MCP server ${request.server}. The configuration has: ${known}.`);
  }
  if (first.agent && named.some(({ agent }) => agent !== first.agent)) {
    throw new UserError(`Several agents have a server ${request.server}. Choose one with --agent.`);
  }
  // Of an agent's entries with one name, the last counts.
  const { server, path } = first.agent ? (named.at(-1) ?? first) : first;
  if ("command" in server) throw new UserError(`${request.server} is a local program. Only a url can be pinned.`);
  return { server, path };
}

async function fetchTools(name: string, written: RemoteMcpServer, settings: Settings): Promise<Tool[]> {
  const redactor = createRedactor();
  try {
    const { server, logins } = resolveServer(written, (value) =>
      resolveVariables(value, { settings, redactor, limits: undefined }),
    );
    redactor.add(logins);
    const upstream = createUpstream(name, server);
    return await listTools(upstream).finally(upstream.close);
  } catch (error) {
    throw new UserError(redactor.redact(messageOf(error)));
  }
}

/** Changes only the `pins` of that entry: the rest of the file keeps its comments, layout and line ends. */
async function writePins(
  file: string,
  path: Entry["path"],
  pins: Record<string, string>,
  request: PinRequest,
): Promise<void> {
  const bytes = readFileSync(file);
  const text = decodeText(bytes);
  const edited = withPins(text, path, pins);
  if (!edited || !isDeepStrictEqual({ ...findEntry(parseConfig(edited), request).server.pins }, pins)) {
    const advice = `Add this to it yourself:\n${stringify({ pins })}`;
    throw new UserError(`The entry of ${request.server} in ${file} cannot be edited in place. ${advice}`);
  }
  const original = bytes.toString();
  const mark = original.startsWith("\ufeff") ? "\ufeff" : "";
  await writeFileAtomic(file, mark + (original.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited));
}

/** Nothing for an entry that is an alias, since others may share it. */
function withPins(text: string, path: Entry["path"], pins: Record<string, string>): string | undefined {
  const entry = parseDocument(text).getIn(path, true);
  if (!isMap(entry) || !entry.range) return undefined;
  const column = entry.range[0] - text.lastIndexOf("\n", entry.range[0]) - 1;
  const newLine = `\n${" ".repeat(column)}`;
  const written = entry.flow
    ? `pins: ${JSON.stringify(pins)}`
    : stringify({ pins }, { lineWidth: 0 }).trimEnd().replaceAll("\n", newLine);
  const old = entry.items.find(({ key }) => isScalar(key) && key.value === "pins");
  const endOf = (offset: number): number => text.slice(0, offset).trimEnd().length;
  if (!old) {
    const at = entry.flow ? entry.range[0] + 1 : endOf(entry.range[1]);
    return text.slice(0, at) + (entry.flow ? ` ${written},` : newLine + written) + text.slice(at);
  }
  const start = isScalar(old.key) && old.key.range?.[0];
  const end = (isMap(old.value) || isScalar(old.value)) && old.value.range?.[1];
  return start && end ? text.slice(0, start) + written + text.slice(endOf(end)) : undefined;
}

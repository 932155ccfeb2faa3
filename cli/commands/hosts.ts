import type { Command } from "commander";
import { call, type Gives } from "../client.ts";
import { formatState, formatTable, oneLine } from "../format.ts";
import { examples } from "../help.ts";
import { printAside, printResult } from "../output.ts";

export function hostCommands(program: Command): void {
  const hosts = program
    .command("hosts")
    .description("list the hosts that run agents, and manage their tokens")
    .addHelpText("after", examples("crewline hosts", "crewline hosts add build-1"))
    .action(async (_options: object, command: Command) =>
      printResult(command, await call("GET /api/hosts"), formatHosts),
    );
  hosts
    .command("add")
    .description("make a token for one host, in place of any that it had")
    .argument("<name>", "the host's name")
    .addHelpText("after", examples("crewline hosts add build-1"))
    .action(async (name: string, _options: object, command: Command) =>
      printResult(command, await call("POST /api/hosts/:name/token", { of: name }), (host) => {
        printAside(`Set CREWLINE_DAEMON_TOKEN to this on ${host.name}. It is not shown again.`);
        return host.token;
      }),
    );
  hosts
    .command("revoke")
    .description("revoke a host's token and disconnect its daemon")
    .argument("<name>", "the host's name")
    .addHelpText("after", examples("crewline hosts revoke build-1"))
    .action(async (name: string, _options: object, command: Command) => {
      const host = await call("DELETE /api/hosts/:name/token", { of: name });
      await printResult(command, host, () => `Revoked the token of ${oneLine(host.name)}.`);
    });
}

async function formatHosts(hosts: Gives<"GET /api/hosts">): Promise<string> {
  if (hosts.length === 0) return "No host has connected. Run `crewline daemon` on one.";
  return formatTable(
    ["HOST", "STATE", "SLOTS", "LABELS", "PROVIDERS"],
    hosts.map((host) => [
      oneLine(host.name),
      formatState(host.online ? (host.draining ? "draining" : "online") : "offline"),
      `${host.active}/${host.slots}`,
      oneLine(host.labels.join(", ")),
      oneLine(host.providers.map(({ name, version = "" }) => `${name} ${version}`.trim()).join(", ")),
    ]),
  );
}

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readlink, rm, rmdir, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import type { Logger } from "../../core/log.ts";
import { type ActiveRun, createRunRoutes } from "./run-routes.ts";

/** macOS allows 104 bytes with the final NUL, and Linux 108. */
const LONGEST_SOCKET_PATH = 103;
const SOCKET_FILE = "agent.sock";

/** A provider process's way in. It works only while `run` is set. */
export interface Access {
  readonly token: string;
  run?: ActiveRun;
  revoke(): void;
}

export interface AgentSocket {
  path: string;
  grant(): Access;
  close(): Promise<void>;
}

/** Serves the `crewline` commands of this daemon's agents. */
export async function openAgentSocket(directory: string, log: Logger): Promise<AgentSocket> {
  const granted = new Map<string, Access>();
  const routes = createRunRoutes((token) => granted.get(token)?.run, log);
  const server = createServer(getRequestListener(routes.fetch, { overrideGlobalObjects: false }));
  const usual = join(directory, "socket");
  await removeFolder(usual);
  const path = join(await makeFolder(usual), SOCKET_FILE);
  await once(server.listen(path), "listening");
  return {
    path,
    grant() {
      const token = `crewline_run_${randomBytes(24).toString("hex")}`;
      const access: Access = { token, revoke: () => void granted.delete(token) };
      granted.set(token, access);
      return access;
    },
    async close() {
      server.close();
      server.closeAllConnections();
      await removeFolder(usual);
    },
  };
}

/** Under a long home the folder is in /tmp, and a link to it lets the next start clean up after a crash. */
async function makeFolder(usual: string): Promise<string> {
  if (Buffer.byteLength(join(usual, SOCKET_FILE)) <= LONGEST_SOCKET_PATH) {
    await mkdir(usual, { mode: 0o700 });
    return usual;
  }
  const short = await mkdtemp("/tmp/crewline-");
  await symlink(short, usual);
  return short;
}

async function removeFolder(usual: string): Promise<void> {
  await readlink(usual)
    .then((short) => rm(join(short, SOCKET_FILE), { force: true }).then(() => rmdir(short)))
    .catch(() => {});
  await rm(usual, { recursive: true, force: true });
}

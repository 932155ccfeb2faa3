import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execa } from "execa";
import getPort from "get-port";
import pRetry from "p-retry";
import pg from "pg";
import which from "which";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";
const NOBODY = 65534;

/** The folder of `initdb` and `postgres`, if this machine has a server. */
export function findPostgresPrograms() {
  const onPath = which.sync("initdb", { nothrow: true });
  if (onPath) return dirname(realpathSync(onPath));
  return (existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [])
    .map((version) => join(DEBIAN_VERSIONS, version, "bin"))
    .findLast((folder) => existsSync(join(folder, "initdb")));
}

/** Starts a Postgres server of its own on loopback. With `durable`, it syncs as a real one does. */
export async function startPostgresServer({ durable = false } = {}) {
  const programs = findPostgresPrograms();
  if (!programs) throw new Error("No Postgres server is installed.");
  const directory = mkdtempSync(join(tmpdir(), "crewline-postgres-"));
  // Postgres refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(directory, NOBODY, NOBODY);
  const options = { ...user, cwd: directory };
  await execa(
    join(programs, "initdb"),
    ["-D", directory, "-U", "crewline", "-A", "trust", "-E", "UTF8", "-N"],
    options,
  );
  const port = await getPort();
  const url = `postgres://crewline@127.0.0.1:${port}/postgres`;
  const flags = [
    "-D",
    directory,
    "-p",
    `${port}`,
    "-h",
    "127.0.0.1",
    "-k",
    "",
    "-N",
    "300",
    ...(durable ? [] : ["-F"]),
  ];

  async function launch() {
    const child = execa(join(programs!, "postgres"), flags, { ...options, stdio: "ignore", reject: false });
    await pRetry(
      async () => {
        const client = new pg.Client(url);
        await client.connect();
        await client.end();
      },
      { retries: 600, factor: 1, minTimeout: 50 },
    );
    return { child };
  }

  let running = await launch();
  /** Stops it without a checkpoint, as a crash would. */
  async function crash() {
    running.child.kill("SIGQUIT");
    await running.child;
  }
  return {
    url,
    crash,
    /** `kill -9` for the server and all its processes. Linux only. */
    async kill() {
      const { pid } = running.child;
      running.child.kill("SIGSTOP");
      const children = await execa("ps", ["-o", "pid=", "--ppid", `${pid}`], { lines: true });
      for (const child of children.stdout) process.kill(Number(child), "SIGKILL");
      // A new server refuses to start while one of them still has the shared memory.
      await pRetry(
        async () => {
          const { stdout } = await execa("ps", ["-o", "stat=", "--ppid", `${pid}`]);
          if (/^[^Z]/m.test(stdout)) throw new Error("A process of Postgres is still there.");
        },
        { retries: 600, factor: 1, minTimeout: 50 },
      );
      running.child.kill("SIGKILL");
      await running.child;
    },
    async restart() {
      running = await launch();
    },
    async stop() {
      await crash();
      await rm(directory, { recursive: true, force: true });
    },
  };
}

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CLI, createWorkspace } from "../support/workspace.ts";

const UNSHARE = ["--mount", ...(process.getuid?.() === 0 ? [] : ["--map-root-user"])];
const canMount =
  execaSync("unshare", [...UNSHARE, "mount", "-t", "tmpfs", "x", "/mnt"], { reject: false }).exitCode === 0;

/** The home and the log are on a small disk that only this process sees. */
const ON_SMALL_DISK = `mount -t tmpfs -o size=128m small "$CREWLINE_HOME" && cp -r "$0" "$CREWLINE_HOME" &&
  echo "min_free_disk_mb: 10" > "$CREWLINE_HOME/daemon.yaml" && exec "$@" 2> "$CREWLINE_HOME/log"`;

test.skipIf(!canMount)("on a full disk nothing is acknowledged, and with room again all goes on", async () => {
  const echo = { provider: "command", command: ["sh", "-c", "cat > /dev/null; echo answered"], sandbox: false };
  const workspace = await createWorkspace({ database: "embedded", config: { agents: { echo } } });
  const home = join(workspace.root, "small");
  mkdirSync(home);
  const product = execa(
    "unshare",
    [...UNSHARE, "sh", "-c", ON_SMALL_DISK, join(workspace.home, "database"), process.execPath, CLI, "start"],
    {
      cwd: workspace.directory,
      env: { ...workspace.env, PATH: `${workspace.bin}:/usr/bin:/bin`, CREWLINE_HOME: home },
      extendEnv: false,
      reject: false,
    },
  );
  const inside = (name: string) => `/proc/${product.pid}/root${home}/${name}`;
  onTestFinished(async () => {
    product.kill("SIGKILL");
    await product;
  });
  const health = () => fetch(`${workspace.url}/healthz`).then(({ status }) => status, String);
  await once(product.stdout, "data");

  const taken: string[] = [];
  const refused: string[] = [];
  async function send(bytes: number) {
    const thread = `local:t${taken.length + refused.length}`;
    await workspace.send(thread, randomBytes(bytes).toString("hex")).then(
      () => taken.push(thread),
      (error) => refused.push(error.message),
    );
  }

  const answers = async (thread: string) =>
    (await workspace.thread(thread)).comments.filter(({ body }) => body === "answered").length;
  const allAnswered = () =>
    expect.poll(() => Promise.all(taken.map(answers)), { interval: 500 }).toEqual(taken.map(() => 1));

  for (const round of [1, 2]) {
    await send(10);
    await allAnswered();
    expect(() => writeFileSync(inside("filler"), Buffer.alloc(128 * 2 ** 20))).toThrow("ENOSPC");
    while (refused.length < 20 * round) await send(20_000);
    expect(refused.filter((message) => !message.includes("503"))).toEqual([]);
    expect(await health()).toBe(503);
    rmSync(inside("filler"));
    await expect.poll(health).toBe(200);
    await send(10);
    expect(refused).toHaveLength(20 * round);
  }
  await allAnswered();
});

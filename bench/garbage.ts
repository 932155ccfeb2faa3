import { randomBytes } from "node:crypto";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { namesIn } from "../daemon/workdirs/records.ts";
import { startGitRemote } from "../test/support/git-remote.ts";
import { createWorkspace } from "../test/support/workspace.ts";
import { DATABASES, type Measure, rounds, timed } from "./measure.ts";

export const measure: Measure = {
  method:
    "From a daemon being ready on a host whose disk counts as full until it has checked, in sandboxes, that none of its expired environments holds work and has deleted them all, against `git status` and `rm -rf` on each of as many copies, with no sandbox.",
  async *run() {
    const count = rounds(30) * 10;
    const remote = await startGitRemote();
    for (const { label, options } of DATABASES) {
      const config = { agents: { echo: { provider: "command", command: ["cat"] } } };
      const workspace = await createWorkspace({ ...(await options()), config, daemon: { min_free_disk_mb: 2 ** 40 } });
      try {
        const template = join(workspace.root, "template");
        for (const folder of ["workdir", "home", "output", "tmp", "logs"])
          mkdirSync(join(template, folder), { recursive: true });
        await execa("git", ["clone", "--quiet", "--template=", remote.path, join(template, "workdir/shop")]);
        writeFileSync(join(template, "record.json"), JSON.stringify({ usedAt: 0 }));
        const directory = join(workspace.home, "daemon/workspaces/default");
        const [environments, copies] = [join(directory, "environments"), join(workspace.root, "copies")];
        for (const folder of [environments, copies])
          for (let made = 0; made < count; made++)
            cpSync(template, join(folder, randomBytes(8).toString("hex")), { recursive: true });

        const script = 'for one in *; do git -C "$one/workdir/shop" status --porcelain; rm -rf "$one"; done';
        const baseline = await timed(() => execa("sh", ["-ec", script], { cwd: copies }));
        await workspace.serve("bot");
        await workspace.serve("daemon");
        const left = () => namesIn(environments).length + namesIn(join(directory, "trash")).length;
        const ours = await timed(async () => {
          for (const limit = AbortSignal.timeout(300_000); left() > 0; await delay(50)) limit.throwIfAborted();
        });
        yield {
          name: `Collecting ${count} environments, ${label}`,
          unit: "ms",
          samples: [ours],
          baseline: { name: "`git status` and `rm -rf`", samples: [baseline] },
        };
      } finally {
        await workspace.close();
      }
    }
    await remote.stop();
  },
};

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createWorkspace } from "../test/support/workspace.ts";
import { DATABASES, type Measure } from "./measure.ts";

const FLOODING_AGENT = join(import.meta.dirname, "../test/fixtures/flooding-agent.js");

export const measure: Measure = {
  method:
    "The resident memory of a separate `crewline daemon` after one sandboxed run, and its peak once an agent has printed 100 MB of tool results and then once another has printed 1 GB.",
  async *run() {
    const flooding = (bytes: number) => ({
      provider: "claude",
      command: ["node", FLOODING_AGENT],
      env: { BYTES: String(bytes) },
    });
    const agents = {
      echo: { provider: "command", command: ["sh", "-c", "echo done"] },
      less: flooding(1e8),
      more: flooding(1e9),
    };
    for (const { label, options } of DATABASES) {
      const workspace = await createWorkspace({ ...(await options()), split: true, config: { agents } });
      const after = async (agent: string, field: "VmRSS" | "VmHWM") => {
        const { stdout, stderr } = await workspace.cli([
          "send",
          "--wait",
          "--thread",
          `local:${agent}`,
          `${agent}: Go.`,
        ]);
        if (!stdout.includes("done")) throw new Error(`${agent} did not finish: ${stdout}${stderr}`);
        const status = readFileSync(`/proc/${workspace.daemon.pid}/status`, "utf8");
        return [Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)![1]) / 1024];
      };
      try {
        await workspace.start();
        yield {
          name: `Idle daemon, ${label}`,
          unit: "MB",
          samples: await after("echo", "VmRSS"),
          target: { under: 100 },
        };
        const baseline = { name: "at 100 MB", samples: await after("less", "VmHWM") };
        const samples = await after("more", "VmHWM");
        yield {
          name: `Daemon's peak at 1 GB of output, ${label}`,
          unit: "MB",
          samples,
          baseline,
          target: { within: 1.5 },
        };
      } finally {
        await workspace.close();
      }
    }
  },
};

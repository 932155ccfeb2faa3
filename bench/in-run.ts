import { createWorkspace } from "../test/support/workspace.ts";
import { DATABASES, type Measure, rounds } from "./measure.ts";

const COMMENTS = 20;

/** Replies with the times of both commands, taken in turn. */
const AGENT = `
const { execFileSync } = require("node:child_process");
const time = (...[file, ...args]) => {
  const began = performance.now();
  execFileSync(file, args);
  return Number((performance.now() - began).toFixed(1));
};
const round = () => ({ show: time("crewline", "thread", "show"), node: time(process.execPath, "-e", "0") });
round();
console.log(JSON.stringify(Array.from({ length: Number(process.argv[1]) }, round)));`;

export const measure: Measure = {
  method: `A sandboxed script agent times \`crewline thread show\`, on its thread of ${COMMENTS} comments, in turn with \`node -e 0\`.`,
  async *run() {
    for (const { label, options } of DATABASES) {
      const timer = { provider: "command", command: ["node", "-e", AGENT, String(rounds(20))] };
      const workspace = await createWorkspace({ ...(await options()), config: { agents: { timer } } });
      try {
        await workspace.serve("bot");
        for (let comment = 1; comment < COMMENTS; comment++) await workspace.send("local:bench", `Remark ${comment}.`);
        const replied = workspace.cli(["send", "--wait", "--thread", "local:bench", "Time it."]);
        await workspace.serve("daemon");
        const { stdout, stderr } = await replied;
        const times: { show: number; node: number }[] = JSON.parse(/\[\{.*\}\]/.exec(stdout)?.[0] ?? stdout + stderr);
        yield {
          name: `\`crewline thread show\`, ${label}`,
          unit: "ms",
          samples: times.map(({ show }) => show),
          baseline: { name: "`node -e 0`", samples: times.map(({ node }) => node) },
          target: { within: 2.5 },
        };
      } finally {
        await workspace.close();
      }
    }
  },
};

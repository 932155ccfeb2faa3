import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { startGitRemote } from "../test/support/git-remote.ts";
import { createWorkspace } from "../test/support/workspace.ts";
import { DATABASES, interleave, type Measure, timed } from "./measure.ts";
import { createPromptClock } from "./prompt-clock.ts";

const COMMITS = 20_000;
const FILES = 1000;

export const measure: Measure = {
  method: `From a mention in a new thread until a sandboxed script agent, which has no spare, has its prompt and its own checkout of a cached repository of 20,000 commits and 1,000 files, against \`git clone --no-local\` of that repository, packed, on the same disk.`,
  async *run() {
    const remote = await startGitRemote({ files: null });
    await execa("git", ["-C", remote.path, "fast-import", "--quiet"], { input: history() });
    await remote.git("gc", "--quiet");
    for (const { label, options } of DATABASES) {
      const workspace = await createWorkspace(await options());
      try {
        const clock = await createPromptClock(workspace);
        await workspace.writeConfig({
          agents: { echo: { ...clock.agent, sandbox: { write: clock.agent.command.slice(-1) } } },
          projects: { shop: { repos: [remote.path], sources: ["local"] } },
        });
        await workspace.start();
        const clone = (round: number) => [
          "clone",
          "--quiet",
          "--no-local",
          remote.path,
          join(workspace.root, `${round}`),
        ];
        const { ours, theirs } = await interleave(4, {
          ours: (round) => clock.time(() => workspace.send(`local:thread-${round}`, "Please look.")),
          theirs: (round) => timed(() => execa("git", clone(round))),
        });
        const environments = join(workspace.home, "daemon/workspaces/default/environments");
        const missing = readdirSync(environments).find(
          (id) => !existsSync(join(environments, id, "workdir/shop", pathOf(1))),
        );
        if (missing) throw new Error(`A run had no checkout:\n${workspace.logs()}`);
        yield {
          name: `Second checkout, ${label}`,
          unit: "ms",
          samples: ours,
          baseline: { name: "`git clone --no-local`", samples: theirs },
          target: { sooner: 2 },
        };
      } finally {
        await workspace.close();
      }
    }
    await remote.stop();
  },
};

/** For `git fast-import`. Each commit changes a line in one file of forty lines. */
function history() {
  const data = (text: string) => `data ${text.length}\n${text}\n`;
  return Array.from({ length: COMMITS }, (_, commit) => {
    const file = commit % FILES;
    const lines = Array.from({ length: 40 }, (_, line) => `export const value${line} = ${file * line};\n`);
    const header = `commit refs/heads/main\ncommitter Pat <pat@example.com> ${1_700_000_000 + commit} +0000\n`;
    return `${header}${data(`Change ${commit}`)}M 100644 inline ${pathOf(file)}\n${data(`// ${commit}\n${lines.join("")}`)}`;
  }).join("");
}

function pathOf(file: number) {
  return `src/part-${file % 30}/file-${file}.ts`;
}

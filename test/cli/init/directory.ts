import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execaSync } from "execa";
import { onTestFinished } from "vitest";
import which from "which";
import { type Asker, scriptedAsker } from "../../../cli/init/asker.ts";
import { init } from "../../../cli/init/init.ts";
import type { InitOptions } from "../../../cli/init/setup.ts";
import { loadConfig } from "../../../core/config/load.ts";
import { readEnvironment } from "../../../core/environment.ts";

/** A user's directory and home. Its agent CLIs are scripts that leave a mark if they are ever run. */
export function createDirectory({ clis = ["claude"], remote }: { clis?: string[]; remote?: string } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "crewline-init-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const [path, userHome, bin] = ["shop", "user", "bin"].map((name) => join(root, name)) as [string, string, string];
  for (const folder of [path, userHome, bin]) mkdirSync(folder);
  for (const name of ["git", "bwrap", "env"]) {
    const program = which.sync(name, { nothrow: true });
    if (program) symlinkSync(program, join(bin, name));
  }
  for (const name of clis) writeFileSync(join(bin, name), `#!/bin/sh\n: > ${root}/ran\n`, { mode: 0o755 });
  const env = { PATH: bin, HOME: userHome, ANTHROPIC_API_KEY: "dummy-key" };
  const git = (...args: string[]) => execaSync("git", args, { cwd: path, env, extendEnv: false }).stdout;
  if (remote) {
    git("init");
    git("remote", "add", "origin", remote);
  }
  const environment = (more = {}) => readEnvironment({ ...env, ...more }, path);
  const quiet = { ...scriptedAsker, tell() {}, async visit() {} };
  return {
    ...{ root, path, userHome, bin, git, environment },
    init: (options: InitOptions = {}, more: { env?: object; asker?: Partial<Asker> } = {}) =>
      init(options, { ...quiet, ...more.asker }, environment(more.env)),
    ranAnAgentCli: () => existsSync(join(root, "ran")),
    has: (name: string) => existsSync(join(path, name)),
    read: (name: string) => readFileSync(join(path, name), "utf8"),
    write: (name: string, content: string | Buffer) => writeFileSync(join(path, name), content),
    config: () => loadConfig(join(path, "crewline.yaml")),
    saved: () => readEnvironment({}, path).env,
  };
}

/** Someone at the wizard, who gives these answers in turn to the questions that match, and the usual one to others. */
export function person(...answers: [RegExp, unknown][]) {
  const heard: string[] = [];
  const answer = async (question: string, usual?: unknown): Promise<any> => {
    heard.push(question);
    if (answers[0]?.[0].test(question)) return answers.shift()![1];
    if (usual === undefined) throw new Error(`No answer to: ${question}`);
    return usual;
  };
  const asker: Asker = {
    interactive: true,
    text: answer,
    confirm: answer,
    secret: (question) => answer(question),
    one: (question, [{ value }]) => answer(question, value),
    some: (question, _choices, usual) => answer(question, usual),
    tell: (text) => void heard.push(text),
    visit: async (url) => void heard.push(url),
  };
  return { asker, heard };
}

/** Has a server or a browser end with the test. */
export async function closing<Part>(starting: Promise<Part>): Promise<Part> {
  const part: any = await starting;
  onTestFinished(() => (part.close ? part.close() : part.stop()));
  return part;
}

// Installs the agent CLIs of a test package, unless its lockfile is installed already.
// `node test/agents/install.js` is for this folder, `node test/agents/install.js more` for the slower CLIs.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";

const folder = join(import.meta.dirname, process.argv[2] ?? "");
const stamp = join(folder, "node_modules", ".installed-lockfile");
const runsOpenClaw = Number.parseInt(process.versions.node, 10) >= 24;
const wanted = createHash("sha256")
  .update(`${process.argv[2] && runsOpenClaw}`)
  .update(readFileSync(join(folder, "package-lock.json")))
  .digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  console.log(`Installing agent CLIs in ${folder}`);
  const npm = execaSync({ cwd: folder, stdio: "inherit" });
  npm`npm ci --ignore-scripts --no-audit --no-fund`;
  // Only these need their install scripts, which put the native program in place.
  const scripted = ["@anthropic-ai/claude-code", "opencode-ai", ...(runsOpenClaw ? ["openclaw"] : [])];
  npm`npm rebuild --ignore-scripts=false ${scripted}`;
  writeFileSync(stamp, wanted);
}

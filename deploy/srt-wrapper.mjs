// A `sandbox.wrapper` for macOS, built on `srt` from @anthropic-ai/sandbox-runtime. See docs/sandbox.md.
// Usage: node srt-wrapper.mjs DOMAIN... -- COMMAND...
import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const args = process.argv.slice(2);
const divider = args.indexOf("--");
if (divider < 0) fail('End the wrapper\'s list with "--", after the domains that the agent may reach.');

const view = JSON.parse(process.env.CREWLINE_SANDBOX);
const present = (paths) => paths.filter((path) => existsSync(path));
const socket = process.env.CREWLINE_SOCKET;
const settings = {
  network: {
    allowedDomains: args.slice(0, divider),
    deniedDomains: [],
    allowLocalBinding: true,
    allowUnixSockets: socket ? [dirname(socket)] : [],
  },
  filesystem: {
    denyRead: present([...view.private, ...view.secret]),
    allowRead: present([...view.read, ...view.write].filter((path) => !view.secret.includes(path))),
    allowWrite: view.write,
    denyWrite: present(view.guarded),
    // Crewline makes checkouts inside the sandbox, and guards a local directory's git settings itself.
    allowGitConfig: true,
  },
};

const folder = mkdtempSync(join(tmpdir(), "crewline-srt-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
const file = join(folder, "settings.json");
writeFileSync(file, JSON.stringify(settings));

// Below its own working directory srt forbids files such as .gitmodules, which a checkout must be able to write.
const command = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', process.cwd(), ...args.slice(divider + 1)];
const child = spawn("srt", ["--settings", file, "--", ...command], { cwd: folder, stdio: "inherit" });
process.on("SIGTERM", () => child.kill());
child.on("error", () => fail("srt was not found. Run `npm install -g @anthropic-ai/sandbox-runtime`."));
child.on("exit", (code) => process.exit(code ?? 1));

function fail(message) {
  console.error(message);
  process.exit(127);
}

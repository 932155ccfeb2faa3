import { accessSync, constants, existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../core/package.ts";
import { namesIn } from "../workdirs/records.ts";

const SYSTEM = [
  ..."/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix/store /run/current-system /snap /home/linuxbrew".split(" "),
  "/sys/devices/system/cpu",
  // Often links into /run, which stays out of sight.
  "/etc/resolv.conf",
  "/etc/hosts",
];

/** Under the user's home. Where a tool keeps logins beside its programs, only the programs are listed. */
const TOOLCHAINS = [
  ...".nvm .volta .fnm .local/share/fnm .nodenv .cache/node/corepack .bun/bin .deno/bin".split(" "),
  ...".cargo/bin .rustup .pyenv .local/share/uv/python .rbenv .sdkman/candidates go/bin".split(" "),
  ...".asdf .local/share/mise".split(" "),
  // The `hermes` on the PATH is a script that starts the one in here.
  ".hermes/hermes-agent",
];

/** Version managers look under `HOME`, which is private in a run, unless these say where they are. */
const TOOLCHAIN_VARIABLES: Record<string, string> = {
  NVM_DIR: ".nvm",
  VOLTA_HOME: ".volta",
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
};

const CREDENTIALS =
  ".ssh .gnupg .aws .netrc .npmrc .git-credentials .cargo/credentials .cargo/credentials.toml .hermes/hermes-agent/.env";

/** The part of a sandbox that is the same for every run on this host. */
export interface HostView {
  read: string[];
  secret: string[];
  env: Record<string, string>;
}

export function hostView(hostHome: string, hostEnv: Record<string, string | undefined>): HostView {
  const toolchainHomes = Object.entries(TOOLCHAIN_VARIABLES)
    .map(([name, folder]) => [name, hostEnv[name] ?? join(hostHome, folder)] as const)
    .filter(([, path]) => existsSync(path));
  const nvmVersions = join(hostEnv.NVM_DIR ?? join(hostHome, ".nvm"), "versions/node");
  return {
    read: [
      ...SYSTEM,
      ...TOOLCHAINS.map((folder) => join(hostHome, folder)),
      ...toolchainHomes.map(([, path]) => path),
      ...["dist", "package.json"].map((name) => join(PACKAGE_ROOT, name)),
      // Wherever Node would look for Crewline's dependencies.
      join(PACKAGE_ROOT, "node_modules"),
      ...(/^.*?\/node_modules(?=\/)/.exec(PACKAGE_ROOT) ?? []),
    ].filter((path) => existsSync(path)),
    secret: [
      ...CREDENTIALS.split(" ").map((name) => join(hostHome, name)),
      ...namesIn(nvmVersions).map((version) => join(nvmVersions, version, "etc/npmrc")),
      join(PACKAGE_ROOT, ".env"),
      ...restrictedEntries("/etc", 3),
    ],
    env: Object.fromEntries(toolchainHomes),
  };
}

/** What this user may read and others may not. For root that takes in `/etc/shadow` and the machine's keys. */
function restrictedEntries(folder: string, depth: number): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink() || !isReadable(path)) return [];
    const { mode, size } = lstatSync(path);
    if (!(mode & constants.S_IROTH)) return size > 0 || entry.isDirectory() ? [path] : [];
    return entry.isDirectory() && depth > 1 ? restrictedEntries(path, depth - 1) : [];
  });
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

import { hostname } from "node:os";
import { isAbsolute, join } from "node:path";
import { z } from "zod";
import { parseYamlFile } from "../../core/config/checked-yaml.ts";
import { durationSchema, nameSchema } from "../../core/config/values.ts";
import { UserError } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import { readTextFile } from "../../core/text-file.ts";
import { MB, usableMemory } from "./shortage.ts";

const foldersSchema = z.array(z.string().refine(isAbsolute, "must be an absolute path")).default([]);

/** What a workspace's configuration may ask of this host. */
const allowSchema = z.strictObject({
  sandbox: z.boolean().default(false),
  services: z.boolean().default(false),
  inherit_mcp: z.boolean().default(false),
  directory: foldersSchema,
  /** Folders in the user's home that an agent's `command` or a project's `repos` may name. */
  read: foldersSchema,
  /** Names for `${VAR}`. A final `*` matches any ending. */
  variables: z.array(z.string()).default([]),
});
export type Allow = z.infer<typeof allowSchema>;

const workspaceSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/ }),
  token: z.string().trim().min(1),
  allow: allowSchema.prefault({}),
});

const hostSettingsSchema = z.strictObject({
  name: z.string().trim().min(1).default(hostname),
  labels: z.array(z.string().trim()).default([]),
  slots: z.int().min(1).default(20),
  run_memory_mb: z.int().min(1).optional(),
  min_free_memory_mb: z.int().min(0).default(200),
  min_free_disk_mb: z.int().min(0).default(500),
  preparation: durationSchema.prefault("15m"),
  drain: durationSchema.prefault("10s"),
  /** Bounds on the provider processes that wait for a run. */
  warm: z
    .strictObject({
      processes: z.int().min(0).default(12),
      memory_mb: z
        .int()
        .min(1)
        .default(Math.min(4096, Math.ceil(usableMemory() / 4 / MB))),
      idle: durationSchema.prefault("30m"),
    })
    .prefault({}),
  /** For the workspace at `CREWLINE_URL`. */
  allow: allowSchema.optional(),
  workspaces: z.record(nameSchema, workspaceSchema).optional(),
});
export type HostSettings = z.infer<typeof hostSettingsSchema> & { path: string };

export interface WorkspaceSettings {
  name: string;
  /** Asked for each connection, since a bot on port 0 moves when it restarts. */
  url(): string;
  token: string;
  /** Where the operator sets the token, for messages. */
  tokenSetting: string;
  /** Unset beside the bot, where everything is allowed. `key` is where the operator changes it, for messages. */
  limits?: { allow: Allow; key: string; file: string };
}

/** The file is in the home, which no sandbox shows, because it may hold tokens. */
export function readHostSettings(home: string): HostSettings {
  const path = join(home, "daemon.yaml");
  return { ...parseYamlFile(readTextFile(path) ?? "", path, hostSettingsSchema), path };
}

const OWN_WORKSPACE = "default";

/** The listed workspaces, and the one at `CREWLINE_URL` if its bot is in this process or none is listed. */
export function workspacesOf(host: HostSettings, settings: Settings, besideBot: boolean): WorkspaceSettings[] {
  const file = host.path;
  const listed = Object.entries(host.workspaces ?? {}).map(([name, { url, token, allow }]) => ({
    name,
    url: () => url,
    token,
    tokenSetting: `workspaces.${name}.token in ${file}`,
    limits: { allow, key: `workspaces.${name}.allow`, file },
  }));
  if (listed.length > 0 && !besideBot) {
    if (host.allow) throw new UserError(`${file} lists workspaces, so move "allow" under each one that it is for.`);
    return listed;
  }
  if (listed.some(({ name }) => name.toLowerCase() === OWN_WORKSPACE))
    throw new UserError(`In ${file}, rename workspaces.${OWN_WORKSPACE}: the bot in this process has that name.`);
  const own = {
    name: OWN_WORKSPACE,
    url: () => settings.url,
    token: settings.daemonToken,
    tokenSetting: "CREWLINE_DAEMON_TOKEN",
    limits: besideBot ? undefined : { allow: host.allow ?? allowSchema.parse({}), key: "allow", file },
  };
  return [own, ...listed];
}

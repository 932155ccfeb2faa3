import { existsSync } from "node:fs";
import type { Config } from "../../core/config/schema.ts";
import type { Environment } from "../../core/environment.ts";
import type { Host } from "../../core/protocol/methods.ts";
import { createRedactor } from "../../core/redaction.ts";
import { peekSettings, type Settings } from "../../core/settings.ts";
import { readHostId } from "../../daemon/host/host-id.ts";
import { type HostSettings, readHostSettings, workspacesOf } from "../../daemon/host/host-settings.ts";
import { surveyHost } from "../../daemon/host/survey.ts";
import { examineWorkspace } from "../check.ts";
import { checkBot, checkDaemonToken } from "./bot.ts";
import { checkConfiguration, checkEnvFile } from "./configuration.ts";
import { checkConnectors } from "./connectors.ts";
import { checkDatabase } from "./database.ts";
import { checkDisk } from "./disk.ts";
import { attempt, type Finding, skipped } from "./finding.ts";
import { checkGit } from "./git.ts";
import { checkHosts } from "./hosts.ts";
import { checkRunNeeds } from "./runs.ts";
import { checkSandboxes } from "./sandbox.ts";

/** Each area's findings, in the order to show them. All are under way at once, and none rejects. */
export type Examination = Record<string, Promise<Finding[]>>;

type Checks = Record<string, () => Finding[] | Promise<Finding[]>>;

/** Checks everything that a run depends on. It calls no model, posts nothing and migrates nothing. */
export async function examine(environment: Environment): Promise<Examination> {
  let settings: Settings;
  let host: HostSettings;
  try {
    settings = peekSettings(environment);
    host = readHostSettings(settings.home);
  } catch (error) {
    return { Settings: attempt(() => Promise.reject(error)) };
  }
  const servesOthers = host.workspaces !== undefined || settings.env.CREWLINE_DAEMON_TOKEN !== undefined;
  const isBuildHost = servesOthers && !existsSync(settings.configPath);
  const checks = isBuildHost ? buildHostChecks(settings, host) : await workspaceChecks(environment, settings, host);
  const redactor = createRedactor(settings.secrets);
  return Object.fromEntries(
    Object.entries(checks).map(([area, check]) => [area, attempt(check).then(redactor.redactJson)]),
  );
}

/** A machine that has a daemon's token and no configuration. */
function buildHostChecks(settings: Settings, host: HostSettings): Checks {
  return {
    Settings: () => checkEnvFile(settings),
    Bot: async () => (await Promise.all(workspacesOf(host, settings, false).map(checkDaemonToken))).flat(),
    Hosts: async () => checkHosts([await thisHost(settings, host)]),
    Sandbox: () => checkSandboxes(settings),
    Git: () => checkGit(undefined, { env: settings.env, onHost: true }),
    Disk: () => checkDisk(settings.home, host),
  };
}

async function workspaceChecks(environment: Environment, settings: Settings, host: HostSettings): Promise<Checks> {
  const { env, home } = settings;
  const [{ config, problems }, bot] = await Promise.all([examineWorkspace(environment), checkBot(settings)]);
  const hostId = readHostId(home);
  // With no bot to ask, this machine is taken for the host, as `crewline start` would make it.
  const onHost = bot.hosts?.some(({ id }) => id === hostId) ?? true;
  const logins = config && checkConnectors(config, env);
  const withConfig = (check: (config: Config) => ReturnType<Checks[string]>) => () =>
    config ? check(config) : [skipped("This needs a valid configuration.")];

  return {
    Configuration: async () => [...checkConfiguration(settings, problems, config), ...(await checkEnvFile(settings))],
    Bot: () => [bot.finding],
    Database: () => checkDatabase(settings, bot.hosts !== undefined),
    Connectors: withConfig(async () => (await logins)?.findings ?? []),
    async Hosts() {
      const hosts = bot.hosts ?? [await thisHost(settings, host)];
      // This machine's sandbox has its own, fuller check.
      const judged = hosts.map((one) => (one.id === (hostId ?? "") ? { ...one, sandboxProblem: undefined } : one));
      const needs = config && onHost ? await checkRunNeeds(config, settings, host.name) : [];
      return [...checkHosts(judged, config), ...needs];
    },
    Sandbox: () =>
      onHost
        ? checkSandboxes(settings, config?.agents)
        : [skipped("No daemon uses this home. Each host has tried its own: see Hosts.")],
    Git: async () => checkGit(config, { env, codeHost: (await logins)?.codeHost, onHost }),
    Disk: () => checkDisk(home, host),
  };
}

async function thisHost({ env, home }: Settings, host: HostSettings): Promise<Host & { online: boolean }> {
  const { name, labels, slots } = host;
  const id = readHostId(home) ?? "";
  return { id, name, labels, slots, draining: false, online: true, ...(await surveyHost(env)) };
}

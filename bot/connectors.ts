import { once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import pRetry from "p-retry";
import type { Connector, ConnectorContext } from "../connectors/connector.ts";
import { createConnector, REMOTE_PLATFORMS, type RemotePlatform } from "../connectors/list.ts";
import { PlatformError } from "../connectors/platform-error.ts";
import type { Config } from "../core/config/schema.ts";
import { messageOf, UserError } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import { platformOf } from "../core/refs.ts";

/** The configured connectors. Each is found by any ref, source or person's id of its platform. */
export interface Connectors {
  /** For what needs no login. Local threads have no connector. */
  find(ref: string): Connector | undefined;
  /** For calling the platform. */
  ready(ref: string): Connector;
  all(): Connector[];
  /** Starts, replaces and stops connectors to match the configuration. */
  apply(sections: Config["connectors"]): Promise<void>;
  /** Has every connector listen until `signal` aborts. */
  listen(signal: AbortSignal, onReady: () => void): Promise<void>;
  stop(): void;
}

interface Entry {
  connector: Connector;
  section: unknown;
  connected: boolean;
  connecting: Promise<void>;
  retired: AbortController;
}

export function createConnectors(
  contextFor: (platform: RemotePlatform) => Promise<ConnectorContext>,
  log: Logger,
): Connectors {
  const entries = new Map<string, Entry>();
  let term: { signal: AbortSignal; listening: Promise<void>[] } | undefined;

  async function open(
    platform: RemotePlatform,
    section: NonNullable<Config["connectors"][RemotePlatform]>,
  ): Promise<Entry> {
    const connector = await createConnector(platform, section, await contextFor(platform));
    const entry: Entry = {
      connector,
      section,
      connected: false,
      connecting: Promise.resolve(),
      retired: new AbortController(),
    };
    const connect = async (): Promise<void> => {
      await connector.connect();
      entry.connected = true;
    };
    try {
      await connect();
    } catch (error) {
      // A wrong login needs a person. A platform that is down must not keep the others from starting.
      if (error instanceof UserError) throw error;
      entry.connecting = pRetry(connect, {
        retries: Number.POSITIVE_INFINITY,
        maxTimeout: 60_000,
        signal: entry.retired.signal,
        onFailedAttempt: (attempt) => log.warn(`Cannot reach ${platform} yet: ${attempt.error.message}`),
      }).catch(() => {});
    }
    return entry;
  }

  /** Resolves once the connector can miss nothing, or has given up. */
  function startListening(entry: Entry): Promise<void> {
    if (!term) return Promise.resolve();
    const signal = AbortSignal.any([term.signal, entry.retired.signal]);
    const { listening } = term;
    return new Promise((ready) => {
      const done = entry.connecting.then(() => (signal.aborted ? undefined : entry.connector.listen(signal, ready)));
      listening.push(
        done
          .catch((error) => log.error(`Stopped listening to ${entry.connector.platform}: ${messageOf(error)}`))
          .finally(ready),
      );
      if (!entry.connected) ready();
    });
  }

  return {
    find: (ref) => entries.get(platformOf(ref))?.connector,
    ready(ref) {
      const platform = platformOf(ref);
      const entry = entries.get(platform);
      if (!entry)
        throw new UserError(`No ${platform} connector is running. Add it under "connectors" in the configuration.`);
      if (!entry.connected) throw new PlatformError("auth", `Crewline has not been able to log in to ${platform} yet.`);
      return entry.connector;
    },
    all: () => [...entries.values()].map((entry) => entry.connector),
    async apply(sections) {
      for (const platform of REMOTE_PLATFORMS) {
        const section = sections[platform];
        const old = entries.get(platform);
        if (isDeepStrictEqual(old?.section, section)) continue;
        const entry = section && (await open(platform, section));
        old?.retired.abort();
        entries.delete(platform);
        if (!entry) continue;
        entries.set(platform, entry);
        void startListening(entry);
      }
    },
    async listen(signal, onReady) {
      const listening: Promise<void>[] = [];
      term = { signal, listening };
      void Promise.all([...entries.values()].map(startListening)).then(onReady);
      if (!signal.aborted) await once(signal, "abort");
      term = undefined;
      await Promise.all(listening);
    },
    stop() {
      for (const entry of entries.values()) entry.retired.abort();
    },
  };
}

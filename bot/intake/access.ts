import { LRUCache } from "lru-cache";
import type { Access } from "../../connectors/connector.ts";
import type { Person } from "../../connectors/events.ts";
import type { RemotePlatform } from "../../connectors/list.ts";
import { PlatformError } from "../../connectors/platform-error.ts";
import type { LiveConfig } from "../../core/config/schema.ts";
import { idOf, platformOf, type Source } from "../../core/refs.ts";
import type { Connectors } from "../connectors.ts";

const TRUSTED_TTL_MS = 5 * 60_000;
/** Short, so that someone who has just been let in need not wait. */
const UNTRUSTED_TTL_MS = 15_000;

/** Whether a person may direct agents in a source. Rejects when the platform cannot say. */
export type AccessCheck = (person: Person, source: Source) => Promise<Access>;

export function createAccessCheck(connectors: Connectors, config: LiveConfig): AccessCheck {
  const cache = new LRUCache<string, Access, { person: Person; source: Source }>({
    max: 10_000,
    ttl: TRUSTED_TTL_MS,
    async fetchMethod(_key, _stale, { context: { person, source }, options }) {
      const access = await connectors
        .ready(source)
        .access(person, source)
        .catch((error) => {
          if (error instanceof PlatformError && error.kind === "not_found") return { trusted: false };
          throw new PlatformError("unavailable", `Cannot check who ${person.id} is: ${error.message}`, {
            cause: error,
          });
        });
      if (!access.trusted) options.ttl = UNTRUSTED_TTL_MS;
      return access;
    },
    ignoreFetchAbort: true,
  });
  config.onChange(() => cache.clear());

  return async (person, source) => {
    if (!person.bot) return cache.forceFetch(`${source} ${person.id}`, { context: { person, source } });
    // By id alone: any app can post under any name.
    const listed = config.current.connectors[platformOf(source) as RemotePlatform]?.trusted_bots ?? [];
    const spellings = [person.id, idOf(person.id)].map((id) => id.toLowerCase());
    return { trusted: listed.some((entry) => spellings.includes(entry.toLowerCase())) };
  };
}

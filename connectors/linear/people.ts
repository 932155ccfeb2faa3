import { canonical, idOf } from "../../core/refs.ts";
import type { Access } from "../connector.ts";
import type { Person } from "../events.ts";
import type { Api } from "./api.ts";
import { USERS, VIEWER } from "./queries.ts";
import type { Actor, User } from "./shapes.ts";

export const PEOPLE_REFRESH_MS = 60_000;

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The workspace's users. They are kept in memory, since a mention's text has only a username. */
export interface People {
  /** The account that Crewline posts as. */
  readonly viewer: User;
  /** The id of the Linear workspace that it is in. */
  organizationId?: string;
  load(): Promise<void>;
  /** Fetches the users who changed. */
  refresh(): Promise<void>;
  /** By id, username or email address. */
  find(name: string): User | undefined;
  person(actor: Actor): Person;
  access(person: Person): Promise<Access>;
}

export function createPeople(api: Api): People {
  const users = new Map<string, User>();
  let viewer: User | undefined;
  let newestChange: string | undefined;
  let refreshedAt = 0;

  function remember(user: User): void {
    users.delete(users.get(user.id)?.displayName.toLowerCase() ?? "");
    for (const name of [user.id, user.displayName, user.email]) users.set(name.toLowerCase(), user);
  }

  async function current(id: string): Promise<User | undefined> {
    if (users.has(id) && Date.now() - refreshedAt < 2 * PEOPLE_REFRESH_MS) return users.get(id);
    const [user] = await api.all(USERS, { filter: { id: { eq: id } } });
    if (user) remember(user);
    return user;
  }

  const people: People = {
    get viewer(): User {
      if (!viewer) throw new Error("Linear is not connected yet.");
      return viewer;
    },

    async load() {
      const [answer] = await Promise.all([api.request(VIEWER), people.refresh()]);
      viewer = answer.viewer;
      people.organizationId = answer.organization.id;
      remember(viewer);
    },

    async refresh() {
      for (const user of await api.all(USERS, { filter: newestChange && { updatedAt: { gte: newestChange } } })) {
        remember(user);
        if (user.updatedAt > (newestChange ?? "")) newestChange = user.updatedAt;
      }
      refreshedAt = Date.now();
    },

    find: (name) => users.get(name.toLowerCase()),

    person({ id, name, app }) {
      const user = users.get(id);
      return {
        id: canonical(`linear:${id}`),
        name: name ?? user?.name ?? id,
        bot: app ?? user?.app,
        own: id === people.viewer.id,
      };
    },

    async access(person) {
      const id = idOf(person.id).toLowerCase();
      const user = UUID.test(id) ? await current(id) : undefined;
      if (!user) return { trusted: false };
      // Linear shows nobody their id, so an `allow` list may give the address instead.
      const groups = [canonical(`linear:${user.email}`)];
      return { trusted: user.active && !user.guest && !user.app, name: user.name, groups };
    },
  };
  return people;
}

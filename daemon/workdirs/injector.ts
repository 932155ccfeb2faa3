import { join } from "node:path";
import type { Provider } from "../providers/provider.ts";
import type { InjectedFile, InjectedFiles } from "./injected-files.ts";

/** Puts Crewline's files where an agent works. Each call replaces all that the last such call put. */
export interface Injector {
  brief(file: string, text: string): void;
  /** Paths are relative to the working directory. */
  put(group: string, files: InjectedFile[]): void;
  /** Gives the names under which they are installed. */
  skills(folder: Provider["skillFolder"], skills: InjectedSkill[]): Promise<string[]>;
  places: Places;
}

interface InjectedSkill {
  name: string;
  hash: string;
  /** Called only when the installed copy is missing, out of date or was touched. */
  load(installedName: string): Promise<InjectedFile[]>;
}

type Places = Record<Provider["skillFolder"]["under"], InjectedFiles>;

const SKILL_GROUP = "skill ";

export function createInjector(places: Places): Injector {
  return {
    places,
    brief: (path, content) => places.cwd.put("brief", [{ path, content }]),
    put: (group, files) => places.cwd.put(group, files),
    async skills(folder, skills) {
      const place = places[folder.under];
      const taken = new Set(skills.map(({ name }) => name));
      const wanted = skills.map((skill) => {
        const isForeign = (name: string): boolean => place.isForeign(join(folder.path, name));
        let name = skill.name;
        for (let count = 1; isForeign(name) || (name !== skill.name && taken.has(name)); count++) {
          name = `${skill.name}-crewline${count > 1 ? `-${count}` : ""}`;
        }
        taken.add(name);
        return { skill, name, group: `${SKILL_GROUP}${skill.hash} ${folder.under} ${folder.path}/${name}` };
      });
      for (const other of Object.values(places)) {
        const installed = other.groups().filter((group) => group.startsWith(SKILL_GROUP));
        for (const group of installed) if (!wanted.some((kept) => kept.group === group)) other.put(group, []);
      }
      const due = wanted.filter(({ group }) => !place.isIntact(group));
      const loaded = await Promise.all(due.map(async (one) => ({ ...one, files: await one.skill.load(one.name) })));
      for (const { group, name, files } of loaded) {
        place.put(
          group,
          files.map((file) => ({ ...file, path: join(folder.path, name, file.path) })),
        );
      }
      return wanted.map(({ name }) => name);
    },
  };
}

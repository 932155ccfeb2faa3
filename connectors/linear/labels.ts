import { randomUUID } from "node:crypto";
import type { Api } from "./api.ts";
import { CREATE_LABEL } from "./mutations.ts";
import { LABELS } from "./queries.ts";
import type { Label } from "./shapes.ts";

/** Typing `agent:coder` as a new label makes Linear create `coder` in a group `agent`. Both spell the same. */
export function labelName({ name, parent }: Label): string {
  return parent?.name.trim().toLowerCase() === "agent" ? `agent:${name}` : name;
}

/** The agent or squad that a label assigns. */
export function assigneeOf(label: Label): string | undefined {
  return /^\s*agent\s*:\s*(\S+)\s*$/i.exec(labelName(label))?.[1];
}

/** Matches the label in either spelling. */
export function labelFilter(name: string): object {
  const [, member] = /^agent:(.+)/i.exec(name) ?? [];
  const inGroup = member ? [{ name: { eqIgnoreCase: member }, parent: { name: { eqIgnoreCase: "agent" } } }] : [];
  return { or: [{ name: { eqIgnoreCase: name } }, ...inGroup] };
}

/** The id of the team's or the workspace's label of that name, which is created if there is none. */
export async function ensureLabel(api: Api, teamId: string, name: string): Promise<string> {
  const usable = { or: [{ team: { null: true } }, { team: { id: { eq: teamId } } }] };
  const find = async (): Promise<string | undefined> =>
    (await api.request(LABELS, { filter: { and: [labelFilter(name), usable] } })).issueLabels[0]?.id;

  const existing = await find();
  if (existing) return existing;
  const id = randomUUID();
  try {
    await api.request(CREATE_LABEL, { input: { id, teamId, name } });
    return id;
  } catch (error) {
    // Sub-issues that are created side by side race to create one label.
    const winner = await find();
    if (!winner) throw error;
    return winner;
  }
}

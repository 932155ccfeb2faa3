import { z } from "zod";
import { idOf, platformOf, type Source, type ThreadRef } from "../../core/refs.ts";
import { isClosed, type ThreadState } from "../../core/words.ts";
import type { NewIssue, Tracker } from "../connector.ts";
import type { ThreadSnapshot } from "../events.ts";
import { PlatformError } from "../platform-error.ts";
import { parseAnswer } from "./api.ts";
import { unlessMissing } from "./errors.ts";
import { description, inertTitle, markerOf } from "./format.ts";
import { locate, type Repo, refOf, refOfUrl } from "./ids.ts";
import { type LabelChange, relabel } from "./labels.ts";
import { type Issue, isPull, issueSchema } from "./payloads.ts";
import { carriesKey } from "./posts.ts";
import { readIssue, readThread } from "./reads.ts";
import type { Site } from "./site.ts";
import { stateOf, toSnapshot } from "./snapshots.ts";

const MAX_LISTED = 100;
const MAX_SCANNED = 1000;

/** How many of the newest issues are searched for an earlier attempt's. */
const RECENT_ISSUES = 50;

type Filter = Parameters<Tracker["list"]>[1];

export function createTracker(repos: Repo[], site: () => Promise<Site>): Tracker {
  return {
    list: async (source, filter) => list(await site(), source, filter),
    create: async (source, issue) => create(await site(), idOf(source), issue),
    update: async (thread, change) => update(await site(), thread, await readIssue(await site(), thread), change),
    children: async (thread) => children(await site(), repos, thread),
  };
}

/** The most recently updated first; open ones unless a state is given. */
async function list({ api, scope }: Site, source: Source, filter: Filter): Promise<ThreadSnapshot[]> {
  const repo = idOf(source);
  const state = filter.state && isClosed(filter.state) ? "closed" : "open";
  const fits = (issue: Issue): boolean => !isPull(issue) && (!filter.state || stateOf(issue) === filter.state);
  const issues: Issue[] = [];

  if (filter.search) {
    // Quoted, a word such as `repo:other/secret` is searched for rather than obeyed.
    const quote = (text: string): string => `"${text.replace(/["\\]/g, " ")}"`;
    const label = filter.label ? [`label:${quote(filter.label)}`] : [];
    const q = [`repo:${repo} is:issue is:${state}`, ...label, ...filter.search.trim().split(/\s+/).map(quote)].join(
      " ",
    );
    const query = { q, sort: "updated", per_page: MAX_LISTED };
    issues.push(...(await api.get(repo, "/search/issues", z.object({ items: z.array(issueSchema) }), { query })).items);
  } else {
    const query = { state, labels: filter.label, sort: "updated", direction: "desc" };
    for await (const { items } of api.pages(repo, "issues", issueSchema, { query })) {
      issues.push(...items);
      if (issues.length >= MAX_SCANNED || issues.filter(fits).length >= MAX_LISTED) break;
    }
  }
  const repository = await scope(repo);
  return issues
    .filter(fits)
    .slice(0, MAX_LISTED)
    .map((issue) => toSnapshot(repository, issue));
}

/** Each step is skipped if an earlier attempt did it. The agent's label comes last, when the blockers are in place. */
async function create(site: Site, repo: Repo, wanted: NewIssue): Promise<ThreadSnapshot> {
  const { api } = site;
  const { key, state, priority, assignee, parent } = wanted;
  const title = inertTitle(wanted.title);
  const body = description(wanted.body, markerOf(key));
  // A relation that cannot be made must fail before there is an issue.
  const [earlier, siblings, blockers] = await Promise.all([
    findIssue(site, repo, key),
    parent ? listRelated(site, parent, "sub_issues") : [],
    Promise.all(wanted.blockedBy.map((ref) => readBlocker(site, ref))),
  ]);

  const labels = [...wanted.labels, ...relabel(wanted.labels, { state, priority }).add];
  const issue = earlier ?? parseAnswer(issueSchema, await api.write(repo, "POST", "issues", { title, body, labels }));
  const thread = refOf(repo, issue.number);

  if (parent && !siblings.some(({ id }) => id === issue.id)) {
    const { repo: parentRepo, number } = locate(parent);
    await api.write(parentRepo, "POST", `issues/${number}/sub_issues`, { sub_issue_id: issue.id });
  }
  const linked = earlier && blockers.length > 0 ? await listRelated(site, thread, "dependencies/blocked_by") : [];
  for (const id of new Set(blockers.map(({ id }) => id)))
    if (!linked.some((blocker) => blocker.id === id))
      await api.write(repo, "POST", `issues/${issue.number}/dependencies/blocked_by`, { issue_id: id });
  return update(site, thread, issue, { state: isClosed(state) ? state : undefined, assignee });
}

async function findIssue(site: Site, repo: Repo, key: string): Promise<Issue | undefined> {
  const query = { state: "all", sort: "created", direction: "desc", per_page: RECENT_ISSUES };
  let scanned = 0;
  for await (const { items } of site.api.pages(repo, "issues", issueSchema, { query })) {
    const found = items.find((issue) => carriesKey(site, issue, key));
    scanned += items.length;
    if (found || scanned >= RECENT_ISSUES) return found;
  }
  return undefined;
}

async function readBlocker(site: Site, ref: ThreadRef): Promise<Issue> {
  await listRelated(site, ref, "dependencies/blocked_by");
  return readIssue(site, ref);
}

async function listRelated(site: Site, thread: ThreadRef, relation: string): Promise<Issue[]> {
  const { repo, number } = locate(thread);
  const path = `issues/${number}/${relation}`;
  const related = platformOf(thread) === "github" && (await unlessMissing(site.api.list(repo, path, issueSchema)));
  if (related) return related;
  throw new PlatformError(
    "refused",
    `Cannot link to ${thread}. It must be an issue in a configured repository, on a GitHub that has ${relation}.`,
  );
}

/** Adds before it removes, so that the issue never passes through `todo` or loses its agent on the way. */
async function update(site: Site, thread: ThreadRef, issue: Issue, change: LabelChange): Promise<ThreadSnapshot> {
  const { repo, number } = locate(thread);
  const write = (method: "POST" | "PATCH" | "DELETE", path: string, body?: object): Promise<unknown> =>
    site.api.write(repo, method, `issues/${number}${path}`, body, { thread });
  const { add, remove } = relabel(issue.labels, change);

  if (add.length > 0) await write("POST", "/labels", { labels: add });
  const transition = change.state && transitionOf(issue, change.state);
  if (transition) await write("PATCH", "", transition);
  for (const label of remove) await unlessMissing(write("DELETE", `/labels/${encodeURIComponent(label)}`));
  return readThread(site, thread);
}

function transitionOf(issue: Issue, state: ThreadState): object | undefined {
  if (!isClosed(state)) return issue.state === "closed" ? { state: "open" } : undefined;
  if (stateOf(issue) === state) return undefined;
  if (isPull(issue) && state === "done")
    throw new PlatformError("refused", "A pull request is done when a person merges it. Set in_review instead.");
  return { state: "closed", state_reason: state === "done" ? "completed" : "not_planned" };
}

/** Those in the configured repositories: nothing would be heard from the others. */
async function children(site: Site, repos: Repo[], thread: ThreadRef): Promise<ThreadSnapshot[]> {
  const { repo, number } = locate(thread);
  const issues = (await unlessMissing(site.api.list(repo, `issues/${number}/sub_issues`, issueSchema))) ?? [];
  const snapshots: ThreadSnapshot[] = [];
  for (const issue of issues) {
    const home = locate(refOfUrl(issue.url)).repo;
    if (repos.includes(home)) snapshots.push({ ...toSnapshot(await site.scope(home), issue), parent: thread });
  }
  return snapshots;
}

import type { Attempt } from "./journal.ts";
import type { SeenPost } from "./platforms.ts";
import type { Mention } from "./traffic.ts";

/** What the people, the platforms and the agents saw. Nothing here comes from Crewline's own records. */
export interface Seen {
  mentions: Mention[];
  posts: SeenPost[];
  attempts: Attempt[];
}

const FAILURE = /`(\w+)` failed/;
const GAVE_UP = /failed after \d attempts/;
const STOP_ANSWER = /Stopped \d+ run|Nothing is running or waiting/;
const REFUSAL = /only members of this team/;
const CLOSED_STATUS = /\b(Done|Failed|Cancelled|Interrupted|Queued again)\b/;
const EXPECTED = [/\b(reply|interim) \w{12}/, FAILURE, STOP_ANSWER, REFUSAL, CLOSED_STATUS, /cannot start yet/];

/** What has not come to its end. It is a violation only once the product has had its time. */
export function findUnfinished(seen: Seen): string[] {
  const { mentions, posts } = seen;
  const stopAnswered = new Set(posts.filter(({ text }) => STOP_ANSWER.test(text)).map(({ thread }) => thread));
  return [
    ...outcomes(seen).lost.map(({ n, to, thread }) => `ask${n} for ${to} in ${thread} has no reply and no failure`),
    ...mentions
      .filter(({ stopped, thread }) => stopped && !stopAnswered.has(thread))
      .map(({ thread }) => `the stop in ${thread} has no answer`),
    ...posts
      .filter(({ text }) => !EXPECTED.some((form) => form.test(text)))
      .map(({ thread, text }) => `a hanging status or an unexpected post in ${thread}: ${JSON.stringify(text)}`),
  ];
}

/** What no waiting can put right. */
export function findWrongs(seen: Seen, pushes: string[], limits: { cap: number; slots: number }): string[] {
  const { mentions, posts, attempts } = seen;
  const byNumber = (n: number) => mentions[n - 1];
  const words = posts.flatMap(({ thread, text }) => wordsIn(text).map((word) => ({ ...word, thread })));
  const marks = [
    ...posts.map(({ key }) => `the post with key ${key}`),
    ...posts.flatMap(({ text }) => text.match(/\b(reply|interim) \w{12}/g) ?? []),
    ...words.map(({ verb, n }) => `${verb}${n}`),
    ...posts.filter(({ text }) => REFUSAL.test(text)).map(({ thread }) => `the refusal in ${thread}`),
    ...posts.filter(({ text }) => STOP_ANSWER.test(text)).map(({ thread }) => `the answer to the stop in ${thread}`),
  ];
  const able = whileAble(seen, pushes);
  return [
    ...repeated(marks).map((mark) => `${mark} was posted more than once`),
    ...repeated(attempts.map(({ run }) => run)).map((run) => `run ${run} was started more than once`),
    ...words.filter(({ n, thread }) => byNumber(n).thread !== thread).map(({ n }) => `ask${n} was answered elsewhere`),
    ...attempts
      .flatMap((attempt) => attempt.mentions.filter((n) => !byNumber(n).trusted))
      .map((n) => `an outsider's ask${n} was acted on`),
    ...overLimit(able, ({ thread, agent }) => `${agent} in ${thread}`, 1),
    ...overLimit(able, ({ agent }) => agent, limits.cap),
    ...overLimit(able, ({ host }) => host, limits.slots),
  ];
}

/** Sorts the trusted mentions by how they ended. */
export function outcomes({ mentions, posts, attempts }: Seen) {
  const said = new Set(posts.flatMap(({ text }) => wordsIn(text).map(({ verb, n }) => `${verb}${n}`)));
  const stopped = new Set(posts.filter(({ text }) => /Stopped \d+ run/.test(text)).map(({ thread }) => thread));
  const lastRun = new Map(attempts.flatMap(({ run, mentions }) => mentions.map((n) => [n, run] as const)));
  // A run that lost its host three times quotes no mention. Its notice stands for the mentions of one run.
  const notices = posts
    .filter(({ text }) => GAVE_UP.test(text) && wordsIn(text).length === 0)
    .map(({ thread, text }) => ({ thread, agent: FAILURE.exec(text)?.[1], run: "" }));
  function gaveUp({ n, thread, to }: Mention) {
    const agent = to !== "crew" ? to : said.has(`job${n}`) && !said.has(`did${n}`) ? "dev" : "lead";
    const run = lastRun.get(n) ?? "never started";
    const notice = notices.find((one) => one.thread === thread && one.agent === agent && [run, ""].includes(one.run));
    return notice && Object.assign(notice, { run });
  }

  const ended = { answered: [] as Mention[], failed: [] as Mention[], stopped: [] as Mention[], lost: [] as Mention[] };
  for (const mention of mentions.filter(({ trusted }) => trusted)) {
    if (said.has(`end${mention.n}`)) ended.answered.push(mention);
    else if (stopped.has(mention.thread)) ended.stopped.push(mention);
    else if (said.has(`had${mention.n}`) || gaveUp(mention)) ended.failed.push(mention);
    else ended.lost.push(mention);
  }
  return ended;
}

function wordsIn(text: string) {
  return [...text.matchAll(/\b(job|did|end|had)(\d+)\b/g)].map(([, verb, n]) => ({ verb, n: Number(n) }));
}

/** The attempts that got something posted or pushed, each up to the last moment at which it provably could. */
function whileAble({ posts, attempts }: Seen, pushes: string[]) {
  const posted = new Set(posts.flatMap(({ text }) => text.match(/\b(reply|interim) \w{12}/g) ?? []));
  return attempts.flatMap((attempt) => {
    if (posted.has(`reply ${attempt.run}`)) return attempt;
    if (pushes.includes(attempt.run)) return { ...attempt, end: attempt.push };
    return posted.has(`interim ${attempt.run}`) ? { ...attempt, end: attempt.comment } : [];
  });
}

function overLimit(attempts: Attempt[], groupOf: (attempt: Attempt) => string, limit: number): string[] {
  const groups = new Map<string, Attempt[]>();
  return attempts.flatMap((attempt) => {
    const group = groupOf(attempt);
    const together = [...(groups.get(group) ?? []).filter(({ end }) => end! > attempt.start), attempt];
    groups.set(group, together);
    const runs = together.map(({ run }) => run).join(", ");
    return together.length > limit ? `${group} had more than ${limit} able to post or push at once: ${runs}` : [];
  });
}

function repeated(items: string[]): string[] {
  return [...new Set(items.toSorted().filter((item, index, sorted) => item === sorted[index - 1]))];
}

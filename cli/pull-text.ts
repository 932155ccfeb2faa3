import type { PullDetailView } from "../core/protocol/pulls-api.ts";
import { fenceUntrusted, showHidden } from "../core/untrusted-text.ts";
import { plain } from "./output.ts";

/** The same pull request, with its title, its logs, its diff and outsiders' reviews fenced as data. */
export function fencePull(pull: PullDetailView): PullDetailView {
  const fence = (text: string, label: string): string => text && fenceUntrusted(plain(text), label);
  return {
    ...pull,
    title: fence(pull.title, "title"),
    checks: pull.checks.map((check) => ({ ...check, log: check.log && fence(check.log, "log") })),
    reviews: pull.reviews.map((review) => ({
      ...review,
      comments: review.comments.map((comment) =>
        review.trusted ? comment : { ...comment, body: fence(comment.body, `review by ${review.author}`) },
      ),
    })),
    files: pull.files.map((file) => ({ ...file, patch: fence(showHidden(file.patch), "diff") })),
  };
}

export function formatPull(pull: PullDetailView): string {
  const state = { done: "merged", cancelled: "closed" }[pull.state as string] ?? "open";
  const conflicts = pull.conflicts === null ? "not known yet" : pull.conflicts ? "yes" : "none";
  const checks = pull.checks.map(
    ({ name, state, log }) => `- ${state}: ${JSON.stringify(name)}${log ? `\n${log}` : ""}`,
  );
  const reviews = pull.reviews.flatMap(({ author, verdict, comments }) => [
    `### ${author}: ${verdict.replace("_", " ")}`,
    ...comments.map(({ body, path, line }) => (path ? `On ${JSON.stringify(path)}, line ${line}:\n${body}` : body)),
  ]);
  const files = pull.files.map(
    ({ path, status, patch }) =>
      `### ${JSON.stringify(path)} (${status})\n${patch || "No diff is given: it is binary, too large or only moved."}`,
  );
  const facts = [
    `State: ${state}`,
    `Merges ${JSON.stringify(pull.branch)} into ${JSON.stringify(pull.base)}`,
    `Commit: ${pull.commit}`,
    `Conflicts: ${conflicts}`,
  ];
  const sections = Object.entries({
    Checks: checks.join("\n"),
    Reviews: reviews.join("\n\n"),
    Diff: files.join("\n\n"),
  });
  return plain(
    [
      `# ${pull.ref}\n${pull.title}`,
      facts.join("\n"),
      ...sections.map(([heading, text]) => `## ${heading}\n${text || "None."}`),
    ].join("\n\n"),
  );
}

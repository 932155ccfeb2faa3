import { messageOf } from "../../core/errors.ts";
import type { Failure } from "../../core/protocol/run-events.ts";
import type { Cli } from "./cli.ts";
import { describeExit, type Exit } from "./program.ts";
import { RunFailure, type TurnResult } from "./provider.ts";

/** What a CLI said of a failure. */
export interface Report {
  text: string;
  /** The model API's HTTP status. */
  status?: number | null;
  /** Where the CLI names the cause itself. */
  cause?: Cause;
  resetsAt?: number;
}

export type Cause = keyof typeof CAUSES;

interface Signs {
  kind: Failure["kind"];
  words: RegExp;
  status?: (status: number) => boolean;
  explain(cli: Cli): [problem: string, fix?: string];
}

/** Words are checked before statuses, because 400 and 429 each stand for several causes. The first match counts. */
const CAUSES = {
  credit: {
    kind: "error",
    words: /credit balance|insufficient[_ ](quota|credits|balance|funds)|check your plan and billing|out of credits/i,
    status: (status) => status === 402,
    explain: () => ["has no credit left", "Add credit to its account, then ask again."],
  },
  overflow: {
    kind: "overflow",
    words:
      /(prompt|input) is too long|context[_ ]?(window|length|overflow)|maximum number of tokens|token count .{0,30}exceeds/i,
    status: (status) => status === 413,
    explain: () => ["ran out of context", "Ask for a smaller piece of the work."],
  },
  quota: {
    kind: "quota",
    words: /usage[_ ]limit|hit your .{0,20}limit|quota (exceeded|exhausted)|exhausted your .{0,20}(quota|capacity)/i,
    explain: () => ["has used up its quota"],
  },
  login: {
    kind: "login",
    words:
      /unauthori[sz]ed|unauthenticated|authentication[_ ](failed|required|error)|(invalid|incorrect|missing|no) (x-)?api[ _-]?key|api key (is )?(not valid|missing|invalid)|not (logged|signed) in|(log|sign) ?in again|token (has |is )?(expired|revoked)/i,
    status: (status) => status === 401 || status === 403,
    explain: (cli) => ["could not log in", `On the host, ${cli.howToLogIn}.`],
  },
  model: {
    kind: "missing",
    words: /model.{0,80}(not[_ ]?found|not exist|not (available|supported))|(unknown|invalid) model/i,
    status: (status) => status === 404,
    explain: () => ["cannot use its model", "Check the agent's `model` in crewline.yaml."],
  },
  steps: {
    kind: "iteration_limit",
    words: /max(imum)?[_ ](number of |session )?(turns|iterations|steps)/i,
    explain: () => ["reached its limit of steps", "Ask for a smaller piece of the work."],
  },
  unavailable: {
    kind: "provider_unavailable",
    words:
      /overloaded|rate[_ ]?limit|too many requests|internal server error|service unavailable|bad gateway|ECONN|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|fetch failed|socket hang up|(unable to|cannot|could not) connect|connection (error|refused|reset)|stream disconnected|request timed out/i,
    status: (status) => status === 408 || status === 429 || status >= 500,
    explain: () => ["could not reach its model"],
  },
  history: {
    kind: "history_rejected",
    words: /invalid_request_error/,
    status: (status) => status === 400,
    explain: () => ["had its request refused", "Ask again to start a fresh session."],
  },
} satisfies Record<string, Signs>;

const STATUS_IN_TEXT = /(?:^|\b(?:http|status|code|error)\W{1,3})([45]\d\d)\b/i;
const QUOTED_LENGTH = 2000;

/** Turns a CLI's report into a failure that gives the cause, the CLI's own words and the fix. */
export function classify(cli: Cli, report: Report): TurnResult {
  const text = shortened(report.text.trim());
  const status = report.status ?? Number(STATUS_IN_TEXT.exec(text)?.[1]);
  const all: Signs[] = Object.values(CAUSES);
  // Codex calls spent credit a quota, but no reset will bring it back.
  const named = CAUSES.credit.words.test(text) ? "credit" : report.cause;
  const signs: Signs | undefined = named
    ? CAUSES[named]
    : (all.find((cause) => cause !== CAUSES.history && cause.words.test(text)) ??
      all.find((cause) => cause.status?.(status)) ??
      all.find((cause) => cause.words.test(text)));
  const [problem, fix] = signs?.explain(cli) ?? ["failed"];
  const message = [`${cli.title} ${problem}${text ? `: ${text}` : "."}`, fix].filter(Boolean).join("\n");
  const kind = signs?.kind ?? "error";
  return { state: "failed", failure: { kind, message, ...(kind === "quota" && { resetsAt: report.resetsAt }) } };
}

/** For a CLI that ended without saying how its turn went. */
export function classifyExit(cli: Cli, exit: Exit): TurnResult {
  const result = classify(cli, { text: exit.stderr });
  return hasKind(result, "error") || exit.signal ? failed("error", describeExit(cli.title, exit)) : result;
}

export function hasKind(result: TurnResult, kind: Failure["kind"]): boolean {
  return result.state === "failed" && result.failure.kind === kind;
}

export function failed(kind: Failure["kind"], message: string): TurnResult {
  return { state: "failed", failure: { kind, message } };
}

export function failureOf(error: unknown): TurnResult {
  return error instanceof RunFailure ? { state: "failed", failure: error.failure } : failed("error", messageOf(error));
}

/** Cuts between words, because redaction would not recognise half of a secret. */
function shortened(text: string): string {
  return text.length > QUOTED_LENGTH ? `${text.slice(0, Math.max(0, text.lastIndexOf(" ", QUOTED_LENGTH)))} …` : text;
}

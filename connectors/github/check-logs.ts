import { stripVTControlCharacters } from "node:util";
import type { PlatformCheck } from "../pulls.ts";
import type { Api } from "./api.ts";
import type { Repo } from "./ids.ts";

const LOG_END_LENGTH = 5000;
/** Room for the steps that clean up after the one that failed. */
const KEPT_LENGTH = 2 ** 19;

/** A log that cannot be had must not keep the failure itself from being told. */
export async function readLogEnd(api: Api, repo: Repo, { logId, summary }: PlatformCheck): Promise<string> {
  if (!logId) return endOf(summary);
  try {
    let kept = "";
    for await (const chunk of await api.stream(repo, `actions/jobs/${logId}/logs`)) {
      kept += chunk;
      if (kept.length > 2 * KEPT_LENGTH) kept = kept.slice(-KEPT_LENGTH);
    }
    return endOf(untilLastError(kept).replace(/^\uFEFF?\d{4}-[\d-]+T[\d:.]+Z /gm, ""));
  } catch (error) {
    return endOf(`${summary}\nIts log could not be read: ${(error as Error).message}`);
  }
}

function untilLastError(log: string): string {
  const error = log.lastIndexOf("##[error]");
  const end = error < 0 ? -1 : log.indexOf("\n", error);
  return end < 0 ? log : log.slice(0, end);
}

/** It starts at a whole word, since half of a secret would escape redaction. */
function endOf(log: string): string {
  const text = stripVTControlCharacters(log).replaceAll("\r\n", "\n").trim();
  return text.length <= LOG_END_LENGTH ? text : `…${text.slice(-LOG_END_LENGTH).replace(/^\S*/, "")}`;
}

import { setTimeout as delay } from "node:timers/promises";
import { UserError } from "../core/errors.ts";
import type { FiringView } from "../core/protocol/automation-api.ts";
import { call } from "./client.ts";
import { createProgress, patiently } from "./follow.ts";
import { formatComment, oneLine } from "./format.ts";
import { printAside } from "./output.ts";

const POLL_MS = 500;
/** Webhooks that come meanwhile are listed as skipped firings. */
const LOOK_BACK = 200;

/** Tells of its runs until it has ended. Fails unless it completes. */
export async function followFiring(fired: FiringView): Promise<FiringView> {
  const progress = createProgress();
  let firing = fired;
  while (firing.state === "starting" || firing.state === "running") {
    await delay(POLL_MS);
    const history = await patiently(() =>
      call("GET /api/autopilots/:name/firings", { of: fired.autopilot, query: { limit: LOOK_BACK } }),
    );
    const found = history.find(({ id }) => id === fired.id);
    if (!found) throw new UserError(`Lost sight of it. See \`crewline autopilot history ${fired.autopilot}\`.`);
    firing = found;
    const { request } = firing;
    const runs = request ? await patiently(() => call("GET /api/runs", { query: { request } })) : [];
    for (const line of progress(runs)) printAside(line);
  }
  if (firing.state === "completed") return firing;
  const ending = firing.state === "failed" ? "failed" : `was ${firing.state}`;
  throw new UserError(`The firing of ${firing.autopilot} ${ending}. ${oneLine(firing.reason)}`.trimEnd());
}

/** What the agents said. Its report is posted a moment later, so where that went is not known yet. */
export async function formatFiring({ autopilot, thread }: FiringView): Promise<string> {
  const { comments = [] } = thread ? await call("GET /api/threads/:ref", { of: thread }) : {};
  const said = comments.filter(({ author }) => author.kind === "agent").map((comment) => formatComment(comment));
  return said.join("\n") || `${autopilot} had nothing to report.`;
}

import { setMaxListeners } from "node:events";
import { UserError } from "../../core/errors.ts";
import type { Redactor } from "../../core/redaction.ts";
import { unlessAborted } from "../workdirs/unless-aborted.ts";
import type { Bot, Link } from "./link.ts";

/** Long enough for a bot to restart. */
const PATIENCE_MS = 120_000;

/**
 * For calls that someone waits on. They wait out a short absence of the bot, and are repeated unless that could
 * do something twice. What an agent sends through the API is redacted.
 */
export function patientCall(link: Link, redactor: Redactor, ended: AbortSignal): Bot["call"] {
  setMaxListeners(0, ended);
  return async (name, given) => {
    const params = name === "run.api" ? redactor.redactJson(given) : given;
    const patience = new AbortController();
    const giveUp = (): void => patience.abort();
    const timer = setTimeout(giveUp, PATIENCE_MS);
    ended.addEventListener("abort", giveUp);
    try {
      ended.throwIfAborted();
      const bot = canRepeat(params) ? link.persistent(patience.signal) : await link.whenUp(patience.signal);
      return await unlessAborted(bot.call(name, params), patience.signal);
    } catch (error) {
      if (error instanceof UserError) throw error;
      const message = "The bot did not answer, so this may or may not have been done. Check, then try again.";
      throw new UserError(message, { status: 503, cause: error });
    } finally {
      clearTimeout(timer);
      ended.removeEventListener("abort", giveUp);
    }
  };
}

/** Of all calls, only an agent's POST makes something new each time, unless it carries a key. */
function canRepeat(params: object): boolean {
  const { method, body } = params as { method?: string; body?: { key?: unknown } };
  return method !== "POST" || body?.key !== undefined;
}

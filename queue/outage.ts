import { codeOf, messageOf } from "../core/errors.ts";

/** SQLSTATE classes: a lost connection, a full disk or memory, a shutdown, a failed disk; and a read-only standby. */
const OUTAGE_CODES = /^(08|53|57|58|25006|25P03)/;

/** The database cannot work for now. What was asked of it may be asked again, and must not be given up on. */
export class DatabaseOutage extends Error {
  override name = "DatabaseOutage";

  constructor(cause: unknown) {
    super(`The database is unavailable: ${messageOf(cause instanceof AggregateError ? cause.errors[0] : cause)}`);
  }
}

/** For a failure of the server's client, whose own errors are all about the connection. */
export function rethrowOutage(error: unknown): never {
  const answered = "severity" in Object(error);
  throw (answered ? saysOutage(error) : !(error instanceof TypeError)) ? new DatabaseOutage(error) : error;
}

/** For a failure of PGlite, which has no connection to lose, but can crash. */
export function rethrowCrash(error: unknown): never {
  const crashed = /^(RuntimeError|ExitStatus|ErrnoError)$/.test(Object(error).name);
  throw crashed || saysOutage(error) ? new DatabaseOutage(error) : error;
}

function saysOutage(error: unknown): boolean {
  return /^(FATAL|PANIC)$/.test(Object(error).severity) || OUTAGE_CODES.test(codeOf(error) ?? "");
}

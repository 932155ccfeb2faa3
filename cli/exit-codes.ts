import { UserError } from "../core/errors.ts";

export const EXIT = {
  ok: 0,
  /** The command, or the work that it waited for, failed. */
  failed: 1,
  usage: 2,
  notFound: 3,
  /** A token is wrong, or does not allow this. */
  denied: 4,
  /** The bot or the daemon cannot be reached. */
  unavailable: 5,
  /** Ctrl-C at a prompt, as a shell would report it. */
  interrupted: 130,
} as const;

const BY_STATUS: Partial<Record<UserError["status"], number>> = {
  401: EXIT.denied,
  403: EXIT.denied,
  404: EXIT.notFound,
  503: EXIT.unavailable,
};

export function exitCodeOf(error: unknown): number {
  return (error instanceof UserError && BY_STATUS[error.status]) || EXIT.failed;
}

/** A failure that the user can fix. Its message names the cause and the fix, and is shown without a stack trace. */
export class UserError extends Error {
  override name = "UserError";
  /** The HTTP status that the API answers with. */
  readonly status: 400 | 401 | 403 | 404 | 409 | 413 | 429 | 502 | 503;

  constructor(message: string, options: { status?: UserError["status"]; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.status = options.status ?? 400;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or database error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

const MASK = "[redacted]";

/** Shorter values, such as `1` or `true`, would mask ordinary text. */
const MIN_SECRET_LENGTH = 8;

const TOKEN_SHAPES = [
  /\bgh[pousr]_[A-Za-z0-9]{30,}/,
  /\bgithub_pat_\w{30,}/,
  /\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}/,
  /\bsk-[\w-]{20,}/,
  /\blin_(?:api|oauth)_\w{20,}/,
  /\bnpm_[A-Za-z0-9]{30,}/,
  /\bAKIA[A-Z0-9]{16}\b/,
  /\bAIza[\w-]{35}/,
];

export interface Redactor {
  /** Masks every known secret and well-known token shape. */
  redact(text: string): string;
  /** Masks every string inside a JSON value. */
  redactJson<Value>(value: Value): Value;
  add(secrets: Iterable<string | undefined>): void;
}

export function createRedactor(initial: Iterable<string | undefined> = []): Redactor {
  const secrets = new Set<string>();
  const shapes = new RegExp(TOKEN_SHAPES.map((shape) => shape.source).join("|"), "g");
  const redactor: Redactor = {
    redact: (text) => [...secrets].reduce((rest, secret) => rest.replaceAll(secret, MASK), text).replace(shapes, MASK),
    redactJson: (value) =>
      JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === "string" ? redactor.redact(item) : item)),
    add(more) {
      for (const secret of more) if (secret && secret.length >= MIN_SECRET_LENGTH) secrets.add(secret);
    },
  };
  redactor.add(initial);
  return redactor;
}

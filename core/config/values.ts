import parseDuration from "parse-duration";
import { z } from "zod";
import { messageOf } from "../errors.ts";
import { canonical } from "../refs.ts";

export const nameSchema = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, "must start with a letter and hold only letters, digits, - and _");

/** Text such as `10s` or `2h`, as milliseconds. */
export const durationSchema = z
  .string('must be a duration with a unit, such as "10s" or "30m"')
  .transform((text) => (/[a-z]/i.test(text) ? parseDuration(text) : null) ?? Number.NaN)
  .pipe(z.number('must be a duration with a unit, such as "10s" or "30m"').positive("must be longer than zero"));

/** A source, a thread or a person: `platform:id`, in its canonical spelling. */
export const sourceSchema = z.string().transform((text, context) => {
  try {
    return canonical(text);
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

/** Variables for a run. `${VAR}` in a value is resolved on the host. */
export const envSchema = z.record(z.string(), z.string());

/** Settings that every platform's connector takes. */
export const connectorFields = {
  api_url: z.url().optional(),
  /** Bots whose comments count as a trusted person's. */
  trusted_bots: z.array(z.string()).default([]),
};

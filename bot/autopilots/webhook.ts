import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { AutopilotConfig } from "../../core/config/autopilot.ts";
import { findKey } from "../../core/config/schema.ts";
import type { Variables } from "../../core/environment.ts";
import { UserError } from "../../core/errors.ts";
import { decodeText } from "../../core/text-file.ts";
import { type Bot, inTransaction } from "../bot.ts";
import { bearerOf, isSameToken } from "../hosts/tokens.ts";
import { fire } from "./firings.ts";

export const WEBHOOK_PATH = "/webhooks/autopilots";

const MAX_PAYLOAD_KIB = 256;
const MAX_KEY_LENGTH = 256;

export function autopilotWebhooks(bot: Bot, env: Variables): Hono {
  const limit = bodyLimit({
    maxSize: MAX_PAYLOAD_KIB * 1024,
    onError: (context) => context.json({ error: `The payload is over ${MAX_PAYLOAD_KIB} KiB.` }, 413),
  });
  return new Hono().post(`${WEBHOOK_PATH}/:name`, limit, async (context) => {
    const { autopilots } = bot.config.current;
    const name = findKey(autopilots, context.req.param("name"));
    const config = name && autopilots[name];
    const secret = config && secretOf(config, env);
    if (!name || !config || !secret) return context.notFound();

    const { headers } = context.req.raw;
    const bytes = Buffer.from(await context.req.arrayBuffer());
    assertKnowsSecret(headers, bytes, secret);
    const key = headers.get("idempotency-key") || headers.get("x-github-delivery") || undefined;
    if (key && key.length > MAX_KEY_LENGTH)
      throw new UserError(`An idempotency key has at most ${MAX_KEY_LENGTH} characters.`);
    const occasion = { trigger: "webhook" as const, key, payload: readJson(bytes) };
    const { id, state } = await inTransaction(bot, (tx) => fire(tx, name, config, occasion));
    return context.json({ id, state }, 202);
  });
}

/** Keeps the webhooks' secrets out of everything that leaves, and says which webhooks are off for want of one. */
export function checkWebhookSecrets(bot: Bot, env: Variables): void {
  for (const [name, config] of Object.entries(bot.config.current.autopilots)) {
    const secret = secretOf(config, env);
    if (secret) bot.redactor.add([secret]);
    else if (config.webhook)
      bot.log.error(
        `The webhook of autopilot ${name} is off: ${config.webhook.secret} is not set. Set it and restart.`,
      );
  }
}

function secretOf({ webhook }: AutopilotConfig, env: Variables): string | undefined {
  const value = webhook && env[webhook.secret.slice("${".length, -1)];
  return typeof value === "string" ? value.trim() : undefined;
}

function assertKnowsSecret(headers: Headers, body: Buffer, secret: string): void {
  const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
  if (isSameToken(headers.get("x-hub-signature-256") ?? "", signature)) return;
  if (isSameToken(bearerOf(headers.get("authorization") ?? undefined), secret)) return;
  throw new UserError('The secret is missing or wrong. Send it as "Authorization: Bearer SECRET".', { status: 401 });
}

/** As it was sent, since parsing would round long numbers. */
function readJson(bytes: Buffer): string | undefined {
  const text = decodeText(bytes).trim();
  if (text === "") return undefined;
  try {
    JSON.parse(text);
    return text;
  } catch {
    throw new UserError("The payload must be JSON.");
  }
}

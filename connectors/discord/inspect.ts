import { ApplicationFlags, PermissionFlagsBits, PermissionsBitField, Routes } from "discord.js";
import { z } from "zod";
import type { DiscordConfig } from "../../core/config/discord.ts";
import type { LoginReport } from "../connector.ts";
import { ENABLE_INTENT } from "./gateway.ts";
import type { Link } from "./link.ts";
import { idSchema } from "./shapes.ts";

const PERMISSIONS = new PermissionsBitField([
  PermissionFlagsBits.ViewChannel,
  PermissionFlagsBits.ReadMessageHistory,
  PermissionFlagsBits.SendMessages,
  PermissionFlagsBits.SendMessagesInThreads,
  PermissionFlagsBits.CreatePublicThreads,
  PermissionFlagsBits.AddReactions,
  PermissionFlagsBits.AttachFiles,
]);
const READS_MESSAGES = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;

const applicationSchema = idSchema.extend({
  name: z.string(),
  flags: z.number().default(0),
  interactions_endpoint_url: z.string().nullish(),
});
const joinedSchema = z.array(idSchema.extend({ name: z.string(), permissions: z.coerce.bigint() }));

export async function inspect({ api }: Link, { servers }: DiscordConfig): Promise<LoginReport> {
  const [application, joined] = await Promise.all([
    api.get(Routes.currentApplication(), applicationSchema),
    api.get(Routes.userGuilds(), joinedSchema),
  ]);
  const invite = `https://discord.com/oauth2/authorize?client_id=${application.id}&scope=bot&permissions=${PERMISSIONS.bitfield}`;
  const gaps: string[] = [];
  if (!(application.flags & READS_MESSAGES)) gaps.push(`The bot may not read messages. ${ENABLE_INTENT}`);
  if (application.interactions_endpoint_url)
    gaps.push("Button clicks go elsewhere. Clear the Interactions Endpoint URL in Discord's developer portal.");
  if (joined.length === 0 && !servers) gaps.push(`The bot is in no server. Add it to yours: ${invite}`);
  for (const id of servers ?? joined.map((server) => server.id)) {
    const server = joined.find((one) => one.id === id);
    const missing = new PermissionsBitField(server?.permissions).missing(PERMISSIONS);
    if (!server) gaps.push(`The bot is not in the server ${id}. Add it: ${invite}`);
    else if (missing.length > 0) gaps.push(`In ${server.name} it lacks ${missing.join(", ")}. Add it again: ${invite}`);
  }
  return { account: application.name, gaps };
}

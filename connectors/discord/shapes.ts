import { z } from "zod";

// Only the fields that Crewline reads. The gateway and the REST API give the same shapes.

const text = z.string().nullish();

export const idSchema = z.object({ id: z.string() });

const userSchema = idSchema.extend({ username: text, global_name: text, bot: z.boolean().optional() });
export type User = z.infer<typeof userSchema>;

export const memberSchema = z.object({ nick: text, roles: z.array(z.string()).default([]) });
export type Member = z.infer<typeof memberSchema>;

export const channelSchema = idSchema.extend({
  type: z.number(),
  guild_id: z.string().optional(),
  name: text,
  parent_id: text,
  last_message_id: text,
  thread_metadata: z.object({ archive_timestamp: text }).optional(),
});
export type Channel = z.infer<typeof channelSchema>;

export const threadListSchema = z.object({ threads: z.array(channelSchema), has_more: z.boolean().optional() });

export const serverSchema = idSchema.extend({
  owner_id: text,
  roles: z
    .array(idSchema.extend({ name: text, permissions: text, tags: z.object({ bot_id: text }).nullish() }))
    .default([]),
});
export type Server = z.infer<typeof serverSchema>;

const embedSchema = z.object({
  type: text,
  author: z.object({ name: text }).optional(),
  title: text,
  url: text,
  description: text,
  fields: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
  footer: z.object({ text }).optional(),
});
export type Embed = z.infer<typeof embedSchema>;

export interface Component {
  content?: string | null;
  components?: Component[];
}
const componentSchema: z.ZodType<Component> = z.lazy(() =>
  z.object({ content: text, components: z.array(componentSchema).optional() }),
);

/** What a message and a forwarded copy of one have in common. */
const contentSchema = z.object({
  content: z.string().default(""),
  mentions: z.array(userSchema).default([]),
  mention_everyone: z.boolean().optional(),
  embeds: z.array(embedSchema).default([]),
  components: z.array(componentSchema).default([]),
  attachments: z.array(z.object({ filename: z.string(), url: z.string() })).default([]),
});
export type Content = z.infer<typeof contentSchema>;

export const placeSchema = idSchema.extend({ channel_id: z.string(), guild_id: z.string().optional() });

const loneMessageSchema = contentSchema.extend({
  ...placeSchema.shape,
  type: z.number().default(0),
  author: userSchema,
  member: memberSchema.nullish(),
  webhook_id: text,
  timestamp: z.string(),
  edited_timestamp: text,
  message_reference: z.object({ message_id: text }).nullish(),
  message_snapshots: z.array(z.object({ message: contentSchema })).default([]),
});
export const messageSchema = loneMessageSchema.extend({ referenced_message: loneMessageSchema.nullish() });
export type Message = z.infer<typeof messageSchema>;

export const clickSchema = placeSchema.extend({
  token: z.string(),
  data: z.object({ custom_id: z.string() }),
  user: userSchema.optional(),
  member: memberSchema.extend({ user: userSchema }).optional(),
  message: z.object({ message_reference: z.object({ message_id: text }).nullish() }).optional(),
});

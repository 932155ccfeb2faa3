const DISCORD_EPOCH = 1_420_070_400_000;

/** A Discord server in memory. Each change calls `push` with the gateway's event. */
export function createServer(push: (name: string, data: object) => void) {
  let count = 0;
  const newId = (agoMs = 0) => String((BigInt(Date.now() - agoMs - DISCORD_EPOCH) << 22n) + BigInt(++count));
  const user = (username: string, more = {}) => ({ id: newId(), username, discriminator: "0", ...more });

  const users = {
    bot: user("Crewline", { bot: true }),
    owner: user("olga"),
    admin: user("adam"),
    member: user("ada", { global_name: "Ada" }),
    outsider: user("gus"),
  };
  const id = newId();
  const role = (name: string, more = {}) => ({ id: newId(), name, permissions: "0", ...more });
  const roles = {
    everyone: role("@everyone", { id }),
    admins: role("admins", { permissions: "8" }),
    developers: role("developers"),
    bot: role("Crewline", { tags: { bot_id: users.bot.id } }),
  };
  const rolesOf = new Map(Object.values(users).map(({ id }) => [id, [] as string[]]));
  rolesOf.set(users.admin.id, [roles.admins.id]).set(users.member.id, [roles.developers.id]);
  const guild = { id, name: "Acme", owner_id: users.owner.id, roles: Object.values(roles) };

  const channels = new Map<string, any>();
  const messages: any[] = [];

  function addChannel(fields: any = {}) {
    const channel = { id: newId(), type: 0, guild_id: id, name: "general", ...fields };
    channels.set(channel.id, channel);
    if (channel.guild_id) push(channel.thread_metadata ? "THREAD_CREATE" : "CHANNEL_CREATE", channel);
    return channel;
  }
  const general = addChannel();

  const addThread = (parent, fields) =>
    addChannel({ type: 11, parent_id: parent.id, guild_id: parent.guild_id, thread_metadata: {}, ...fields });
  const addDirect = (recipient) =>
    addChannel({ type: 1, guild_id: undefined, name: undefined, recipients: [recipient] });

  function say(channel, content: string, { by = users.member, agoMs = 0, replyTo, ...more }: any = {}) {
    const message = {
      id: newId(agoMs),
      channel_id: channel.id,
      type: replyTo ? 19 : 0,
      author: by,
      content,
      timestamp: new Date(Date.now() - agoMs).toISOString().replace("Z", "000+00:00"),
      mentions: Object.values(users).filter(({ id }) => content.includes(`<@${id}>`)),
      ...{ mention_roles: [], attachments: [], embeds: [], components: [] },
      ...(replyTo && { message_reference: { message_id: replyTo.id }, referenced_message: replyTo }),
      ...more,
    };
    messages.push(message);
    if (message.id > (channel.last_message_id ?? "")) channel.last_message_id = message.id;
    pushMessage("MESSAGE_CREATE", message);
    return message;
  }

  /** Only the gateway says which server a message is in, and what roles its author has. */
  function pushMessage(name: string, message) {
    const { guild_id } = channels.get(message.channel_id);
    push(name, { ...message, guild_id, member: guild_id && { roles: rolesOf.get(message.author.id) ?? [] } });
  }

  return {
    ...{ guild, users, roles, rolesOf, channels, messages, general },
    ...{ newId, addChannel, addThread, addDirect, say, pushMessage },
  };
}

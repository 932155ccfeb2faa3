# Create the app at https://api.slack.com/apps with "From a manifest". See docs/slack.md.
display_information:
  name: Crewline
  description: Coding agents as teammates
features:
  bot_user:
    display_name: Crewline
    always_online: true
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  shortcuts:
    - name: Create an issue
      type: message
      callback_id: crewline_new
      description: Have an agent turn this message into an issue
  slash_commands:
    - command: /crewline
      description: Ask an agent, in a new thread
      usage_hint: "coder: fix the failing test"
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - chat:write.customize
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - mpim:history
      - mpim:read
      - reactions:write
      - usergroups:read
      - users:read
settings:
  socket_mode_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  token_rotation_enabled: false

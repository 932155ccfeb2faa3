import { randomUUID } from "node:crypto";

/** `input` excludes the cached tokens. */
export const USAGE_PER_REQUEST = { input: 100, output: 20, cacheRead: 30 };
type Usage = typeof USAGE_PER_REQUEST;

export interface ToolCall {
  /** In the responses API, `namespace.name` for a tool in a namespace. */
  name: string;
  input: object | string;
}

/** `answer`: a message of the model's that ended a turn. */
export interface Message {
  kind: "user" | "tool_result" | "answer" | "other";
  text: string;
}

interface Api {
  tools(body: any): string[];
  messages(body: any): Message[];
  stream(reply: { text?: string; thinking?: string; tool?: ToolCall }, usage: Usage, body: any): string[];
}

export function apiOf(url: string): Api | undefined {
  const path = url.split("?")[0]!;
  if (path.endsWith("/messages")) return anthropic;
  if (path.endsWith("/responses")) return responses;
  if (path.endsWith("/chat/completions")) return chat;
  return path.endsWith(":streamGenerateContent") ? gemini : undefined;
}

const anthropic: Api = {
  tools: (body) => (body.tools ?? []).map((tool: any) => tool.name),
  messages: (body) =>
    body.messages.flatMap(({ role, content }: any) => {
      const blocks = typeof content === "string" ? [{ text: content }] : content;
      const calls = blocks.some((block: any) => block.type === "tool_use");
      if (role === "assistant") return message(calls ? "other" : "answer");
      return blocks.map((block: any) =>
        block.type === "tool_result" ? message("tool_result", block.content) : message("user", block.text),
      );
    }),
  stream({ text, thinking, tool }, usage, { model }) {
    const blocks: [object, ...object[]][] = [];
    if (thinking) {
      const signature = { type: "signature_delta", signature: "signed" };
      blocks.push([{ type: "thinking", thinking: "" }, { type: "thinking_delta", thinking }, signature]);
    }
    if (text) {
      const delta = { type: "text_delta", text };
      blocks.push([{ type: "text", text: "" }, delta]);
    }
    if (tool) {
      const delta = { type: "input_json_delta", partial_json: JSON.stringify(tool.input) };
      blocks.push([{ type: "tool_use", id: id("toolu"), name: tool.name, input: {} }, delta]);
    }
    const counts = { input_tokens: usage.input, cache_read_input_tokens: usage.cacheRead, output_tokens: 0 };
    return [
      event("message_start", {
        message: { id: id("msg"), type: "message", role: "assistant", model, content: [], usage: counts },
      }),
      ...blocks.flatMap(([block, ...deltas], index) => [
        event("content_block_start", { index, content_block: block }),
        ...deltas.map((delta) => event("content_block_delta", { index, delta })),
        event("content_block_stop", { index }),
      ]),
      event("message_delta", {
        delta: { stop_reason: tool ? "tool_use" : "end_turn" },
        usage: { output_tokens: usage.output },
      }),
      event("message_stop", {}),
    ];
  },
};

const responses: Api = {
  tools: (body) =>
    // Codex's newer models get their tools as an item of the input.
    [...(body.tools ?? []), ...body.input.flatMap((item: any) => item.tools ?? [])].flatMap(
      (tool: any) => tool.tools?.map((inner: any) => `${tool.name}.${inner.name}`) ?? tool.name ?? tool.type,
    ),
  messages: (body) =>
    body.input.map((item: any) => {
      if (item.type?.endsWith("_call_output")) return message("tool_result", item.output);
      if (item.role === "assistant") return message(item.phase === "commentary" ? "other" : "answer");
      return message(item.role === "user" ? "user" : "other", item.content);
    }),
  stream({ text, thinking, tool }, usage) {
    const items: object[] = [];
    if (thinking) items.push({ type: "reasoning", id: id("rs"), summary: [{ type: "summary_text", text: thinking }] });
    if (text) {
      const content = [{ type: "output_text", text }];
      const phase = tool ? "commentary" : "final_answer";
      items.push({ type: "message", id: id("msg"), role: "assistant", phase, content });
    }
    if (tool) {
      const [name, namespace] = tool.name.split(".").reverse();
      const call =
        typeof tool.input === "string"
          ? { type: "custom_tool_call", input: tool.input }
          : { type: "function_call", arguments: JSON.stringify(tool.input) };
      items.push({ id: id("fc"), call_id: id("call"), name, namespace, ...call });
    }
    const input = usage.input + usage.cacheRead;
    const counts = {
      input_tokens: input,
      input_tokens_details: { cached_tokens: usage.cacheRead },
      output_tokens: usage.output,
      total_tokens: input + usage.output,
    };
    const response = { id: id("resp") };
    return [
      event("response.created", { response }),
      ...items.map((item, index) => event("response.output_item.done", { output_index: index, item })),
      event("response.completed", { response: { ...response, status: "completed", usage: counts } }),
    ];
  },
};

const chat: Api = {
  tools: (body) => (body.tools ?? []).map((tool: any) => tool.function?.name ?? tool.type),
  messages: (body) =>
    body.messages.map(({ role, content, tool_calls }: any) => {
      if (role === "assistant") return message(tool_calls?.length ? "other" : "answer");
      return message(role === "tool" ? "tool_result" : role === "user" ? "user" : "other", content);
    }),
  stream({ text, thinking, tool }, usage, { model }) {
    const head = { id: id("chatcmpl"), object: "chat.completion.chunk", created: 1, model };
    const chunk = (delta: object, finish_reason: string | null = null, rest = {}) =>
      data({ ...head, choices: [{ index: 0, delta, finish_reason }], ...rest });
    const call = tool && { name: tool.name, arguments: JSON.stringify(tool.input) };
    const input = usage.input + usage.cacheRead;
    const counts = {
      prompt_tokens: input,
      prompt_tokens_details: { cached_tokens: usage.cacheRead },
      completion_tokens: usage.output,
      total_tokens: input + usage.output,
    };
    return [
      chunk({ role: "assistant", reasoning_content: thinking }),
      text ? chunk({ content: text }) : "",
      call ? chunk({ tool_calls: [{ index: 0, id: id("call"), type: "function", function: call }] }) : "",
      chunk({}, tool ? "tool_calls" : "stop", { usage: counts }),
      "data: [DONE]\n\n",
    ];
  },
};

const gemini: Api = {
  tools: (body) => (body.tools ?? []).flatMap((tool: any) => tool.functionDeclarations ?? []).map((f: any) => f.name),
  messages: (body) =>
    body.contents.flatMap(({ role, parts }: any) => {
      if (role === "model") return message(parts.some((part: any) => part.functionCall) ? "other" : "answer");
      return parts.map(({ text, functionResponse }: any) =>
        functionResponse ? message("tool_result", JSON.stringify(functionResponse.response)) : message("user", text),
      );
    }),
  stream({ text, thinking, tool }, usage) {
    const parts = [
      thinking && { text: thinking, thought: true },
      text && { text },
      tool && { functionCall: { name: tool.name, args: tool.input } },
    ].filter(Boolean);
    const input = usage.input + usage.cacheRead;
    const usageMetadata = {
      promptTokenCount: input,
      cachedContentTokenCount: usage.cacheRead,
      candidatesTokenCount: usage.output,
      totalTokenCount: input + usage.output,
    };
    return [data({ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata })];
  },
};

function message(kind: Message["kind"], content?: string | { text?: string }[] | null): Message {
  return { kind, text: typeof content === "string" ? content : (content ?? []).map(({ text }) => text).join("\n") };
}

function id(prefix: string) {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}

function event(type: string, fields: object) {
  return `event: ${type}\n${data({ type, ...fields })}`;
}

function data(value: object) {
  return `data: ${JSON.stringify(value)}\n\n`;
}

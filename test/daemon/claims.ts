import { randomUUID } from "node:crypto";
import { agentSchema } from "../../core/config/agent.ts";
import { projectSchema } from "../../core/config/project.ts";
import type { Claim, ClaimedAgent, ClaimedComment, ClaimedProject } from "../../core/protocol/claim.ts";

export function agentOf({ name = "dev", skills = [], mcp = {}, ...config }: Record<string, any> = {}): ClaimedAgent {
  return { ...agentSchema.parse({ provider: "command", command: ["cat"], ...config }), name, skills, mcp };
}

/** An unsandboxed agent that runs a shell script. */
export function shellAgent(script: string, more: object = {}): ClaimedAgent {
  return agentOf({ command: ["sh", "-c", script], sandbox: false, ...more });
}

export function projectOf(config: object = {}): ClaimedProject {
  return { ...projectSchema.parse(config), name: "shop" };
}

export function commentOf(id: string, body: string, more: Partial<ClaimedComment> = {}): ClaimedComment {
  return { id, author: { kind: "person", name: "alice" }, trusted: true, body, files: [], ...more };
}

export function claimOf({ thread, ...more }: Partial<Omit<Claim, "thread">> & { thread?: Partial<Claim["thread"]> }) {
  const claim: Claim = {
    run: randomUUID(),
    attempt: 1,
    role: "worker",
    queueKey: randomUUID(),
    agent: agentOf(),
    context: "",
    configDirectory: import.meta.dirname,
    thread: {
      ref: "local:main",
      kind: "chat",
      title: "",
      body: "",
      trusted: true,
      state: "todo",
      files: [],
      ...thread,
    },
    originator: { id: "local:operator", name: "alice" },
    wakes: [{ cause: "mention", comment: commentOf("1", "Say hello") }],
    history: [],
    historyCut: false,
    contextLost: false,
    branches: [],
    activeAgents: [],
    notes: [],
    limits: { idleMs: 60_000, toolCallMs: 60_000, runMs: 60_000 },
    ...more,
  };
  return claim;
}

import type { AgentConfig } from "../config/agent.ts";
import type { McpServer } from "../config/mcp.ts";
import type { ProjectConfig } from "../config/project.ts";
import type { ThreadRef } from "../refs.ts";
import type { AuthorKind, Role, ThreadKind, ThreadState, WakeCause } from "../words.ts";

/** Everything that a daemon needs for one run. */
export interface Claim {
  run: string;
  attempt: number;
  role: Role;
  /** With the agent's name, this names the pair. Linked threads share it. */
  queueKey: string;
  agent: ClaimedAgent;
  project?: ClaimedProject;
  /** The workspace's `context`, shared by every agent. */
  context: string;
  /** The folder of the configuration file on the bot's machine, for relative paths. */
  configDirectory: string;
  thread: ClaimedThread;
  originator: { id: string; name: string };
  /** What this run must act on, oldest first. */
  wakes: ClaimedWake[];
  /** The thread's latest other comments, oldest first, up to 16 KiB. `seen`: the session to resume has had it. */
  history: (ClaimedComment & { seen: boolean })[];
  /** Whether the thread has older comments than `history`. */
  historyCut: boolean;
  /** The environment that this pair last used on this host. Unset: make a new one. */
  environment?: string;
  /** The provider session to resume. */
  session?: string;
  /** The pair had earlier runs whose session this run does not get. */
  contextLost: boolean;
  /** Only on a leader run. */
  squad?: ClaimedSquad;
  /** Branches that runs pushed for this thread, its parent or its sub-issues. */
  branches: { agent: string; repo: string; branch: string }[];
  /** From the agent's memory of this project, oldest first. `seen`: saved before the session's last turn. */
  notes: { id: string; text: string; seen: boolean }[];
  /** Other agents that are working on this thread now. */
  activeAgents: string[];
  limits: { idleMs: number; toolCallMs: number; runMs: number };
}

export interface ClaimedAgent extends Omit<AgentConfig, "skills" | "mcp"> {
  name: string;
  skills: SkillRef[];
  /** The workspace's servers that the agent lists, then its own. */
  mcp: Record<string, McpServer>;
}

export interface SkillRef {
  name: string;
  description: string;
  hash: string;
}

export interface ClaimedProject extends ProjectConfig {
  name: string;
  /** Nobody configured it: it is just the repository that the thread is in. */
  implied?: boolean;
}

export interface ClaimedThread {
  ref: ThreadRef;
  kind: ThreadKind;
  title: string;
  body: string;
  /** Whether the title and body are by a trusted person or an agent. */
  trusted: boolean;
  url?: string;
  state: ThreadState;
  parent?: ThreadRef;
  files: FileRef[];
  pull?: PullRequestHead;
}

export interface PullRequestHead {
  /** The repository that the pull request goes to, as a URL. */
  repo: string;
  base: string;
  branch: string;
  /** What to fetch from `repo` to get the head, such as `refs/pull/12/head`. */
  fetchRef: string;
  fork: boolean;
}

interface ClaimedWake {
  cause: WakeCause;
  /** Unset where the cause says it all, as for an assignment. */
  comment?: ClaimedComment;
}

export interface ClaimedComment {
  id: string;
  author: { kind: AuthorKind; name: string };
  trusted: boolean;
  /** Markdown with mention links. */
  body: string;
  files: FileRef[];
  code?: CodeLocation;
}

/** A file in a thread. The daemon gets its content with `file.get`. */
export interface FileRef {
  url: string;
  name: string;
}

/** Where an inline review comment points. */
export interface CodeLocation {
  path: string;
  line?: number;
  hunk: string;
}

export interface ClaimedSquad {
  name: string;
  instructions: string;
  roster: {
    name: string;
    kind: "agent" | "person";
    role: string;
    description: string;
    skills: string[];
    link: string;
  }[];
}

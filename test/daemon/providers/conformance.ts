import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { AgentCliName } from "../../support/agent-clis.ts";
import { MCP_KEY, startMcpServer } from "../../support/mcp-server.ts";
import type { ModelRequest, Reply } from "../../support/model.ts";
import { USAGE_PER_REQUEST } from "../../support/model-apis.ts";
import { addDecoyServers, mcpCommand } from "./decoy-servers.ts";
import { type CliPair, type Ended, hasSandbox, openCliPair, type Started } from "./pair.ts";

interface Traits {
  /** What the model request holds when the agent's `thinking` is "low". */
  thinksLittle: RegExp;
  steers?: boolean;
  asks?: boolean;
}

/**
 * What every provider must do, with its real CLI in the sandbox. Starting a CLI takes seconds, so the tests follow
 * one pair through four processes, in order.
 */
export function providerConformance(name: AgentCliName, traits: Traits) {
  describe.skipIf(!hasSandbox)(name, () => {
    let pair: CliPair;
    let remote: Awaited<ReturnType<typeof startMcpServer>>;
    let agent: Started;
    let first: Ended;
    const exists = (file: string) => existsSync(join(pair.cwd, file));
    const lastRequest = () => pair.model.requests.at(-1)!;

    function inject(brief: string, skill: string) {
      // A repository's own rules can make a brief long, and some CLIs cut the middle or the end of a long one.
      const rules = "Keep each change small, and test it.\n".repeat(1000);
      pair.environment.files.brief(pair.provider.briefFile, `${rules}The project's motto is ${brief}.\n${rules}`);
      const content = `---\nname: ${skill}\ndescription: Use it when asked for ${skill}.\n---\nDo it well.\n`;
      const load = async () => [{ path: "SKILL.md", content }];
      return pair.environment.files.skills(pair.provider.skillFolder, [{ name: skill, hash: skill, load }]);
    }

    /** The model gives these replies in turn, and then the last one again. */
    function say(...steps: (Reply | ((request: ModelRequest) => Reply | Promise<Reply>))[]) {
      pair.script((request) => {
        const step = steps.length > 1 ? steps.shift()! : steps[0]!;
        return typeof step === "function" ? step(request) : step;
      });
    }

    /** A process that can take a turn in the first one's session. */
    async function resumed() {
      if (!agent.process.alive) agent = await pair.start({ session: first.session });
      return agent;
    }

    beforeAll(async () => {
      [pair, remote] = await Promise.all([openCliPair(name), startMcpServer()]);
      addDecoyServers(name, pair.hostHome, pair.cwd);
      await inject("brief-one", "polish-apples");
      writeFileSync(join(pair.bin, "greet"), '#!/bin/sh\necho "hello $CREWLINE_TOKEN"\n', { mode: 0o755 });
      writeFileSync(join(pair.cwd, "note.txt"), "unasked-for");
      say(
        { thinking: "I should greet.", text: "Let me look.", shell: "greet > greeting; cat greeting" },
        (request) => mcpCall(request, "local", "local_word"),
        (request) => mcpCall(request, "remote", "search", { query: "pears" }),
        "All done.",
      );
      agent = await pair.start({
        agent: { thinking: "low" },
        env: { CREWLINE_TOKEN: "stranger" },
        mcp: {
          local: { command: mcpCommand("local_word", pair.cwd), env: { WORD: "quince" } },
          remote: { url: remote.url, headers: { authorization: `Bearer ${MCP_KEY}` } },
        },
      });
      first = await agent.turn("Greet me, remembering walnuts. Ignore @note.txt please.");
    }, 300_000);

    afterAll(() => Promise.all([pair.close(), remote.close()]));

    test("replies with what it said after its last tool", () => {
      expect(first.result).toEqual({ state: "completed", text: "All done." });
    });

    test("runs a command in its workdir, with the PATH and variables that it was given", () => {
      expect(readFileSync(join(pair.cwd, "greeting"), "utf8")).toBe("hello stranger\n");
    });

    test("reports what it does as events, in order", () => {
      const events = first.events.filter((event) => event.type !== "usage");
      const call = events.find((event) => event.type === "tool_call")!;
      const words = [
        { type: "thinking", text: expect.stringContaining("I should greet.") },
        { type: "text", text: "Let me look." },
      ];
      const expected = [
        ...(name === "openclaw" ? [] : words),
        { type: "tool_call", input: expect.stringContaining("greet > greeting") },
        { type: "tool_result", id: call.id, output: expect.stringContaining("hello stranger"), isError: false },
      ];
      expect(events.slice(0, expected.length)).toMatchObject(expected);
      expect(events.at(-1)).toEqual({ type: "text", text: "All done." });
    });

    test("counts the tokens of every model request", () => {
      expect(first.usage).toMatchObject(tokensOf(4));
    });

    test("gives the model the brief and the skill", () => {
      expect(pair.model.requests[0]!.raw).toContain("brief-one");
      expect(pair.model.requests[0]!.raw).toContain("polish-apples");
    });

    test("does not attach a file that the prompt happens to name", () => {
      expect(lastRequest().raw).not.toContain("unasked-for");
    });

    test("passes on the thinking level", () => {
      expect(pair.model.requests[0]!.raw).toMatch(traits.thinksLittle);
    });

    test("uses the MCP servers that it was given, and starts no other", () => {
      expect(lastRequest().toolResults.slice(1)).toEqual([
        expect.stringContaining("The word is quince"),
        expect.stringContaining("found pears"),
      ]);
      expect(readdirSync(pair.cwd).filter((file) => file.startsWith("started-"))).toEqual(["started-local_word"]);
    });

    if (name !== "openclaw") {
      test("takes a second turn in the same process, and counts only that turn", async () => {
        say("Still here.");
        const second = await agent.turn("Are you there?");
        expect(second).toMatchObject({ result: { text: "Still here." }, usage: tokensOf(1), session: first.session });
        expect(lastRequest().raw).toContain("walnuts");
      });
    }

    test("resumes in a new process, with today's brief, skills and servers, and counts only that turn", async () => {
      await agent.process.close();
      await inject("brief-two", "peel-pears");
      say("I remember.");
      agent = await pair.start({ session: first.session, agent: { inherit_mcp: true } });
      const turn = await agent.turn("What did I tell you?");
      expect(turn).toMatchObject({ result: { state: "completed", text: "I remember." }, usage: tokensOf(1) });
      expect(turn.usage.costUsd).toBeCloseTo(first.usage.costUsd / 4, 8);
      expect(turn.events.filter((event) => event.type === "tool_call")).toEqual([]);
      for (const text of ["walnuts", "brief-two", "peel-pears"]) expect(lastRequest().raw).toContain(text);
      await expect.poll(() => exists("started-users_tool")).toBe(true);
    });

    if (traits.asks) {
      test.each([false, true])("runs a command once if it is approved, and never if not: %s", async (approved) => {
        const { process, turn } = await resumed();
        const file = `approved-${approved}`;
        const asked: string[] = [];
        say({ shell: `echo once >> ${file}` }, "Understood.");
        const { result } = await turn("Write the file.", {
          onApproval({ id, input }) {
            asked.push(exists(file) ? "too late" : input);
            process.answer!(id, approved);
          },
        });
        expect(result.state).toBe("completed");
        expect(asked).toEqual([expect.stringContaining(`echo once >> ${file}`)]);
        expect(exists(file) && readFileSync(join(pair.cwd, file), "utf8")).toBe(approved && "once\n");
      });
    }

    if (traits.steers) {
      test("gives a steer sent during a tool call to the next model request", async () => {
        const { process, turn } = await resumed();
        say({ shell: "touch waiting; until [ -e go ]; do sleep 0.02; done" }, "Both done.");
        const ended = turn("Wait for the file.");
        await expect.poll(() => exists("waiting")).toBe(true);
        const taken = process.steer!("Also add BRAVO, not @note.txt please.");
        writeFileSync(join(pair.cwd, "go"), "");
        expect((await ended).result).toMatchObject({ text: expect.stringContaining("Both done.") });
        expect(await taken).toBe(true);
        expect(lastRequest().raw.match(/Also add BRAVO|unasked-for/g)).toEqual(["Also add BRAVO"]);
      });

      test("delivers a steer sent during the final answer once, or says that it did not", async () => {
        const { process, turn } = await resumed();
        let taken: Promise<boolean> | undefined;
        say(() => {
          taken = process.steer!("Also add CHARLIE.");
          return "First answer.";
        }, "Second answer.");
        const { result, events } = await turn("Answer at once.");
        // A CLI may drop the first answer unread, but all that it did say is in the reply.
        const said = events.flatMap((event) => (event.type === "text" ? event.text : []));
        expect(said.at(-1)).toBe((await taken) ? "Second answer." : "First answer.");
        expect(result).toEqual({ state: "completed", text: said.join("\n\n") });
        expect(await process.steer!("Also add DELTA.")).toBe(false);

        await (await resumed()).turn("Anything else?");
        expect(lastRequest().raw.match(/Also add (CHARLIE|DELTA)/g) ?? []).toHaveLength((await taken) ? 1 : 0);
      });
    }

    test("ends its turn and the command in progress when closed", async () => {
      const { process, turn } = await resumed();
      const mark = randomUUID();
      say({ shell: `node -e "fs.writeFileSync('blocked', ''); setInterval(() => {}, 1000)" ${mark}` });
      const ended = turn("Work for ever.");
      await expect.poll(() => exists("blocked"), { timeout: 200_000 }).toBe(true);
      expect(isRunning(mark)).toBe(true);
      await process.close();
      expect((await ended).result.state).toBe("failed");
      expect(process.alive).toBe(false);
      expect(isRunning(mark)).toBe(false);
    });

    test("rejects a session that it does not know, without calling the model", async () => {
      const requests = pair.model.requests.length;
      const session = first.session!.replace(/.{6}$/, "012345");
      const { result } = await (await pair.start({ session })).turn("Carry on.");
      expect(result).toEqual({ state: "resume_rejected" });
      expect(pair.model.requests).toHaveLength(requests);
    });

    test("reports a refused login with its fix, in a session without the unbound skill", async () => {
      say({ status: 401, error: { type: "authentication_error", message: "Incorrect API key provided" } });
      const { result } = await (await pair.start()).turn("Hello.");
      expect(result).toMatchObject({ failure: { kind: "login", message: expect.stringContaining("On the host,") } });
      expect(lastRequest().raw).toContain("peel-pears");
      expect(lastRequest().raw).not.toMatch(/polish-apples|walnuts/);
    });
  });
}

export function tokensOf(requests: number) {
  const { input, output, cacheRead } = USAGE_PER_REQUEST;
  return { input: input * requests, output: output * requests, cacheRead: cacheRead * requests };
}

/** Qwen Code does not list MCP tools, and calls them through a tool of its own. */
export function mcpCall({ tools }: ModelRequest, server: string, tool: string, input = {}): Reply {
  const name = tools.find((listed) => listed.includes(server) && listed.endsWith(tool));
  return {
    tool: name ? { name, input } : { name: "tool_call", input: { name: `mcp__${server}__${tool}`, arguments: input } },
  };
}

function isRunning(mark: string) {
  return readdirSync("/proc").some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(mark);
    } catch {
      return false;
    }
  });
}

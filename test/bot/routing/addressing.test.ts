import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readAddressing } from "../../../bot/routing/addressing.ts";
import { parseConfig } from "../../../core/config/load.ts";
import { BOT_MENTION as BOT, mentionLink } from "../../../core/mention-links.ts";

const config = parseConfig(`
agents: { coder: { provider: claude }, Reviewer: { provider: claude }, qa: { provider: claude } }
squads: { web: { leader: coder, members: [qa] } }
people: { alice: { slack: U1 } }
`);
const inChannel = (body: string) => readAddressing(body, config, { by: "person", direct: false, bareNames: true });
const inDirect = (body: string) => readAddressing(body, config, { by: "person", direct: true, bareNames: true });
const onGitHub = (body: string) => readAddressing(body, config, { by: "person", direct: false, bareNames: false });
const byAgent = (body: string, roster: string[] = []) => readAddressing(body, config, { by: "agent", roster });
const qa = mentionLink("agent", "qa");

describe("names", () => {
  test.each([
    [`${BOT} coder: fix this`, ["coder"]],
    [`${BOT} coder fix this`, ["coder"]],
    [`${BOT} coder, reviewer please look`, ["coder", "Reviewer"]],
    [`${BOT} coder and QA: look`, ["coder", "qa"]],
    [`${BOT}: CODER:\r\nfix this`, ["coder"]],
    [`  ${BOT}\u00a0\u00a0**coder**: fix this`, ["coder"]],
    [`${BOT}\ncoder: on the next line`, ["coder"]],
    [`Hello ${BOT} web: ship it`, ["web"]],
    [`${BOT} ask @qa, then @coder. And @qa again`, ["qa", "coder"]],
    [`${BOT} coder: qa is failing`, ["coder"]],
    [`${BOT} coder：修复这个`, ["coder"]],
    [`${BOT} coder，qa：看看`, ["coder", "qa"]],
    [`${BOT} coder—fix this`, ["coder"]],
    [`${BOT} coder... are you there`, ["coder"]],
    [`${BOT} please ask coder`, []],
    [`${BOT} coder.ts is broken`, []],
    [`${BOT} coder's idea`, []],
    [`${BOT} Bug: it crashes`, []],
    [`${BOT} constructor: why`, []],
    [`${BOT} mail qa@coder.example or me@qa`, []],
    [`${BOT} npm i @qa/tools and see https://example.com/@qa`, []],
    ["coder: nobody mentioned the bot", []],
  ])("%j names %j", (body, names) => {
    expect(inChannel(body)).toMatchObject({ names, unknown: [] });
  });

  test("need no mention of the bot in a direct message", () => {
    expect(inDirect("coder, qa: look").names).toEqual(["coder", "qa"]);
    expect(inDirect("@Crewline qa: look").names).toEqual(["qa"]);
    expect(inDirect("\t    qa: look \r\n").names).toEqual(["qa"]);
    expect(inDirect("    qa:\n      provider: claude").names).toEqual([]);
  });

  test("with a bare @ are strangers on GitHub, except straight after the bot", () => {
    const stranger = mentionLink("member", "github:coder", "coder");
    for (const name of ["@coder", stranger]) {
      expect(onGitHub(`${name} fix this`)).toMatchObject({ names: [], people: true });
      expect(onGitHub(`${BOT} please ask ${name}`).names).toEqual([]);
      expect(onGitHub(`${BOT} ${name} fix this`).names).toEqual(["coder"]);
    }
  });

  test.each([
    [`${BOT} codr: fix this`, [], ["codr"]],
    [`${BOT} @reviwer look`, [], ["reviwer"]],
    [`${BOT} coder, reveiwer: look`, ["coder"], ["reveiwer"]],
    [`${BOT} code review please`, [], []],
    [`${BOT} coder, review this`, ["coder"], []],
    [`${mentionLink("agent", "ghost")} hello`, [], ["ghost"]],
  ])("%j has the near misses that it should", (body, names, unknown) => {
    expect(inChannel(body)).toMatchObject({ names, unknown });
  });
});

describe("mention links", () => {
  test("count once, by type and name alone", () => {
    expect(byAgent(`[@someone else](mention://agent/QA) and ${qa} and ${mentionLink("squad", "web")}`).names).toEqual([
      "qa",
      "web",
    ]);
  });

  test.each([
    `\`${qa}\``,
    `\`\`\`\n${qa}\n\`\`\``,
    `    ${qa}`,
    `> ${qa}`,
    `<!-- ${qa} -->`,
    `text <!-- ${qa} --> text`,
    mentionLink("issue", "qa"),
  ])("route nothing in %j", (body) => {
    expect(byAgent(body)).toMatchObject({ names: [], unknown: [], people: false });
  });

  test("are all that counts from an agent, but for a leader's bare @name of a member", () => {
    expect(byAgent("qa: look, @qa").names).toEqual([]);
    expect(byAgent("@qa please fix the parser, then tell @Reviewer", ["qa"]).names).toEqual(["qa"]);
    expect(byAgent("```\nnpm i @qa/tools\n```\nRun npm i @qa/tools", ["qa"]).names).toEqual([]);
  });

  test("to people and to everyone are told apart from agents", () => {
    for (const body of [mentionLink("member", "slack:U1"), mentionLink("all", "all"), "@alice hi", "@here hi"]) {
      expect(inChannel(body)).toMatchObject({ names: [], people: true, bot: false });
    }
  });

  test("never route from inside a fence or a quote, whatever surrounds them", () => {
    const prose = fc.stringMatching(/^[a-z *_#.\n-]{0,40}$/);
    const hidden = fc.constantFrom(`~~~\n${qa} ${BOT}\n~~~`, `> ${qa} ${BOT} coder:`, `<!--\n${qa}\n-->`);
    fc.assert(
      fc.property(prose, hidden, prose, (before, middle, after) => {
        expect(inChannel(`${before}\n\n${middle}\n\n${after}`)).toMatchObject({ names: [], bot: false });
      }),
      { seed: 1 },
    );
  });

  test("cannot be imitated by the characters that stand in for them", () => {
    expect(inChannel("\uE000 coder: hi")).toMatchObject({ names: [], bot: false });
  });
});

describe("commands and notes", () => {
  test.each([
    [`${BOT} stop`, { verb: "stop" }],
    [` ${BOT}  STATUS. `, { verb: "status" }],
    [`${BOT} stop @Coder`, { verb: "stop", name: "coder" }],
    [`${BOT} qa: rerun`, { verb: "rerun", name: "qa" }],
    [`${BOT} STOP!!!`, { verb: "stop" }],
    [`${BOT} status ?`, { verb: "status" }],
    [`${BOT} stop codr`, { verb: "stop", name: "codr" }],
    [`${BOT} help code`, undefined],
    [`${BOT} stop using lodash`, undefined],
    [`${BOT} stop lodash`, undefined],
    [`${BOT} help\n\n\`\`\`\ncrash\n\`\`\``, undefined],
    [`${BOT} coder`, undefined],
    ["stop", undefined],
  ])("%j is the command %j", (body, command) => {
    expect(inChannel(body).command).toEqual(command);
  });

  test("a command needs no mention in a direct message", () => {
    expect(inDirect("mute").command).toEqual({ verb: "mute" });
  });

  test.each(["/note hi @qa", "NOTE: hi @qa", ` Note : ${BOT}`, `${BOT} note: hi`])("%j is a note", (body) => {
    expect(inChannel(body).note).toBe(true);
  });

  test.each(["notes: hi", "/notebook", "a note: hi"])("%j is no note", (body) => {
    expect(inChannel(body).note).toBe(false);
  });
});

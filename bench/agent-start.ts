import { startModel } from "../test/support/model.ts";
import { coldCli } from "./cold-cli.ts";
import { startCrews } from "./crew.ts";
import { interleave, type Measure } from "./measure.ts";

const CLIS = [
  { name: "claude", title: "Claude Code", count: 9, sooner: 4 },
  { name: "codex", title: "Codex", count: 9, sooner: 4 },
  { name: "gemini", title: "Gemini CLI", count: 3, sooner: 20 },
  { name: "opencode", title: "OpenCode", count: 3, sooner: 20 },
] as const;

export const measure: Measure = {
  method:
    "From posting a mention in a local thread until a loopback model gets the request of a sandboxed agent that has been used before, against the same CLI from a cold launch (resuming its session, for a follow-up) with the same flags, settings and brief, a home that it has used before, and no Crewline, sandbox or checkout. Its own part is from prompt to request in such a process that is already running.",
  async *run() {
    const chosen = CLIS.filter(({ name }) => process.env.BENCH_CLIS?.split(",").includes(name) ?? true);
    const model = await startModel(() => "Done.");
    const crews = await startCrews(model, Object.fromEntries(chosen.map(({ name }) => [name, name])));
    try {
      for (const { name, title, count, sooner } of chosen) {
        const launch = coldCli(crews[0]!, name, model);
        const cold = async (resume: boolean) => {
          const { launched, requested, close } = await launch("Please look.", { resume });
          await close();
          return requested - launched;
        };
        const samplers: Record<string, () => Promise<number>> = { first: () => cold(false) };
        const running = await coldCli(crews[0]!, name, model)("Please look.");
        samplers.floor = async () => {
          const began = performance.now();
          return (await running.turn()) - began;
        };
        for (const crew of crews) {
          let threads = 0;
          const time = async (isNew: boolean) => {
            if (isNew) threads++;
            const [thread, before] = [`local:${name}-${threads}`, model.requests.length];
            const began = await crew.mention(thread, `${name}: Please look.`, { reaches: [name], isNew });
            return model.requests[before]!.at - began;
          };
          samplers[`first ${crew.label}`] = () => time(true);
          samplers[`follow-up ${crew.label}`] = () => time(false);
        }
        // The first use, which has no spare, and the baseline's, which sets up its home.
        await Promise.all([cold(false), ...crews.map(({ label }) => samplers[`first ${label}`]!())]);
        const samples = await interleave(count, { ...samplers, "follow-up": () => cold(true) } as typeof samplers, 0);

        await running.close();
        yield { name: `${title}, its own part of a follow-up`, unit: "ms", samples: samples.floor! };
        for (const [kind, baseline, target] of [
          ["follow-up", "cold resume", sooner],
          ["first", "cold launch", 2],
        ] as const) {
          for (const { label } of crews) {
            yield {
              name: `${title}, ${kind} mention, ${label}`,
              unit: "ms",
              samples: samples[`${kind} ${label}`]!,
              baseline: { name: baseline, samples: samples[kind]! },
              target: { sooner: target },
            };
          }
        }
      }
    } finally {
      await Promise.all([...crews.map((crew) => crew.close()), model.stop()]);
    }
  },
};

import { mentionLink } from "../core/mention-links.ts";
import { startModel } from "../test/support/model.ts";
import { coldCli } from "./cold-cli.ts";
import { startCrews } from "./crew.ts";
import { interleave, type Measure } from "./measure.ts";

const WORKERS = ["ann", "bob", "cy"];
const EVERYONE = ["lead", ...WORKERS];
const REPORTS = WORKERS.map((name) => `The part of ${name} is done.`);

export const measure: Measure = {
  method:
    "From mentioning a squad of four sandboxed Claude Code agents in a new thread until the leader's model request that holds all three workers' replies, against five cold launches with no Crewline or sandbox: the leader, the workers side by side, and the leader resumed.",
  async *run() {
    let summedUp = 0;
    const model = await startModel(({ raw, at }) => {
      const worker = WORKERS.findIndex((name) => raw.includes(`# You are ${name}`));
      if (worker >= 0) return REPORTS[worker]!;
      if (!REPORTS.some((report) => raw.includes(report)))
        return WORKERS.map((name) => `${mentionLink("agent", name)} do your part.`).join("\n");
      if (REPORTS.every((report) => raw.includes(report))) summedUp = at;
      return "Noted.";
    });
    const squads = { web: { leader: "lead", members: WORKERS } };
    const crews = await startCrews(model, Object.fromEntries(EVERYONE.map((name) => [name, "claude"])), { squads });
    const since = (began: number) => {
      if (summedUp < began) throw new Error("The leader never got all three replies.");
      return summedUp - began;
    };
    try {
      const [leader, ...workers] = EVERYONE.map((name) => coldCli(crews[0]!, name, model));
      const samplers: Record<string, (round: number) => Promise<number>> = {
        async cold() {
          const first = await leader!("Please build it.");
          // Only the leader's own next turn has to wait for a process to end.
          const closed = first.close();
          const parts = await Promise.all(workers.map((worker) => worker("Do your part.")));
          const closing = parts.map(({ close }) => close());
          await closed;
          const last = await leader!(REPORTS.join("\n"), { resume: true });
          await Promise.all([...closing, last.close()]);
          return since(first.launched);
        },
      };
      for (const { label, mention } of crews) {
        samplers[label] = async (round) =>
          since(await mention(`local:squad-${round}`, "web: Please build it.", { reaches: EVERYONE, isNew: true }));
      }
      const samples = await interleave(4, samplers);
      for (const { label } of crews) {
        yield {
          name: `Leader, three workers, leader, ${label}`,
          unit: "ms",
          samples: samples[label]!,
          baseline: { name: "cold launches", samples: samples.cold! },
          target: { sooner: 2 },
        };
      }
    } finally {
      await Promise.all([...crews.map((crew) => crew.close()), model.stop()]);
    }
  },
};

import { createServerDatabase } from "../test/support/postgres.ts";
import { findPostgresPrograms, startPostgresServer } from "../test/support/postgres-server.ts";

/** One line of the table. */
export interface Row {
  name: string;
  unit: "ms" | "runs/s" | "MB" | "count";
  samples: number[];
  baseline?: { name: string; samples: number[] };
  /** `sooner`: baseline ÷ ours. `times`: ours ÷ baseline, at least. `within`: the same, at most. `under`: ours, at most. */
  target?: { sooner: number } | { times: number } | { within: number } | { under: number };
}

export interface Measure {
  /** One sentence for the docs. */
  method: string;
  run(): AsyncIterable<Row>;
}

/** `BENCH_ROUNDS=2` tries a measure out quickly. */
export function rounds(usual: number) {
  return Number(process.env.BENCH_ROUNDS ?? usual);
}

/** Takes each sample in turn, so that all meet the same load. The first `warmUps` rounds are left out. */
export async function interleave<Name extends string>(
  count: number,
  samplers: Record<Name, (round: number) => Promise<number>>,
  warmUps = 1,
) {
  const names = Object.keys(samplers) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round < warmUps + rounds(count); round++) {
    for (const name of round % 2 ? names.toReversed() : names) {
      const sample = await samplers[name](round);
      if (round >= warmUps) samples[name].push(sample);
    }
  }
  return samples;
}

export async function timed(work: () => unknown) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export function percentile(samples: number[], share: number) {
  return samples.toSorted((one, other) => one - other)[Math.ceil(samples.length * share) - 1] ?? Number.NaN;
}

let server: ReturnType<typeof startPostgresServer> | undefined;

/** An empty database on the bench's one Postgres server, which syncs every commit. */
export async function serverDatabase() {
  server ??= startPostgresServer({ durable: true });
  return createServerDatabase((await server).url);
}

export async function stopServer() {
  await (await server)?.stop();
}

/** Each database that this machine has, with the options for `createWorkspace` that select a new one. */
export const DATABASES = [
  ...(findPostgresPrograms()
    ? [
        {
          label: "Postgres",
          options: async () => ({ database: "none" as const, env: { DATABASE_URL: await serverDatabase() } }),
        },
      ]
    : []),
  { label: "embedded", options: async () => ({ database: "none" as const, env: {} as Record<string, string> }) },
];

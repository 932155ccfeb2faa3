import { z } from "zod";
import type { ProviderName } from "../providers.ts";
import type { Problem } from "./problem.ts";

const AMOUNT_RULE = 'must be dollars or tokens, such as "$20" or "5M tokens"';
const MULTIPLES: Record<string, number> = { "": 1, k: 1e3, m: 1e6, b: 1e9 };

/** Providers that say what a turn cost. The others need a `price`. */
const REPORT_COST: ProviderName[] = ["claude"];
/** Providers that do not even say how many tokens a turn took. */
const REPORT_NOTHING: ProviderName[] = ["antigravity"];

export interface Budget {
  unit: "dollars" | "tokens";
  amount: number;
}

export const budgetSchema = z.string(AMOUNT_RULE).transform((text, context): Budget => {
  const bare = text.toLowerCase().replace(/[\s_]|,(?=\d{3}(?!\d))/g, "");
  const [, dollars] = /^\$(\d+(?:\.\d+)?)$/.exec(bare) ?? [];
  const [, tokens, multiple = ""] = /^(\d+(?:\.\d+)?)([kmb]?)tokens?$/.exec(bare) ?? [];
  if (dollars) return { unit: "dollars", amount: Number(dollars) };
  if (tokens) return { unit: "tokens", amount: Number(tokens) * (MULTIPLES[multiple] ?? 1) };
  context.addIssue(AMOUNT_RULE);
  return z.NEVER;
});

export const budgetsSchema = z.strictObject({ per_request: budgetSchema.optional(), per_day: budgetSchema.optional() });

const dollars = z.number().min(0);

/** Dollars per million tokens. Cached tokens cost as much as input unless told. */
export const priceSchema = z.strictObject({
  input: dollars,
  output: dollars,
  cache_read: dollars.optional(),
  cache_write: dollars.optional(),
});
type Price = z.infer<typeof priceSchema>;

interface Spender {
  provider: ProviderName;
  price?: Price;
  daily_budget?: Budget;
}

/** A budget in dollars must be able to count every agent that it covers. Scripts use no model, so they cost nothing. */
export function checkBudgets(
  agents: Record<string, Spender | undefined>,
  shared: z.infer<typeof budgetsSchema> = {},
): Problem[] {
  return Object.entries(agents).flatMap(([name, agent]): Problem[] => {
    if (!agent) return [];
    const { provider, price, daily_budget } = agent;
    const blind = REPORT_NOTHING.includes(provider) || provider === "command";
    if (blind && daily_budget) {
      return [
        {
          path: ["agents", name, "daily_budget"],
          message: `cannot be kept: provider ${provider} reports no usage. Remove it`,
        },
      ];
    }
    const inDollars = [daily_budget, shared.per_day, shared.per_request].some((budget) => budget?.unit === "dollars");
    if (!inDollars || provider === "command" || REPORT_COST.includes(provider) || (price && !blind)) return [];
    const fix = blind
      ? "Give the budget in tokens"
      : "Give its price, such as { input: 1.25, output: 10 }, or the budget in tokens";
    return [
      {
        path: ["agents", name],
        message: `is under a budget in dollars, but provider ${provider} reports no cost. ${fix}`,
      },
    ];
  });
}

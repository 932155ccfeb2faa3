import { providerConformance } from "./conformance.ts";

const lowEffort = /"(reasoning_)?effort":"low"/;

providerConformance("pi", { thinksLittle: lowEffort, steers: true });
providerConformance("copilot", { thinksLittle: lowEffort, asks: true });
providerConformance("gemini", { thinksLittle: /"thinkingBudget":1024/, asks: true });
providerConformance("qwen", { thinksLittle: lowEffort, asks: true });
providerConformance("opencode", { thinksLittle: lowEffort, asks: true });

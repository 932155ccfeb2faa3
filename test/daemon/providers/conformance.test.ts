import { providerConformance } from "./conformance.ts";

providerConformance("claude", { thinksLittle: /"effort":"low"/, steers: true, asks: true });
providerConformance("codex", { thinksLittle: /"effort":"low"/, steers: true, asks: true });

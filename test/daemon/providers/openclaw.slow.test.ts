import { providerConformance } from "./conformance.ts";

// In a file of its own, so that it runs beside the others: it takes as long as they do together.
providerConformance("openclaw", { thinksLittle: /"(reasoning_)?effort":"low"/ });

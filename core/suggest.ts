import { distance } from "fastest-levenshtein";

/** The candidate that `word` is most likely a typo of, if any is close enough. */
export function suggest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = word.toLowerCase();
  let best: { candidate: string; edits: number } | undefined;
  for (const candidate of candidates) {
    const known = candidate.toLowerCase();
    const edits = distance(typed, known);
    // Swapped letters are two edits but one slip.
    const swapped = sortedLetters(typed) === sortedLetters(known);
    const allowed = Math.max(swapped ? 2 : 0, Math.floor((Math.max(typed.length, known.length) + 1) / 5));
    if (edits <= allowed && (!best || edits < best.edits)) best = { candidate, edits };
  }
  return best?.candidate;
}

function sortedLetters(word: string): string {
  return [...word].sort().join("");
}

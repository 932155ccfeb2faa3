/** The brief as a block in a user's file. Text here is Latin-1, one character a byte, so any encoding survives. */

const BEGIN = "<!-- crewline:begin (removed when the run ends) -->";
const END = "<!-- crewline:end -->";

export interface BlockEdit {
  inserted: string;
  /** An earlier block that made way. */
  replaced: string;
}

/** Appends the block, or puts it in place of an earlier one. */
export function insertBlock(original: string, brief: string): { text: string; edit: BlockEdit } {
  const body = Buffer.from(brief.replaceAll("<!-- crewline:", "<!-- crewline :")).toString("latin1");
  const block = `${BEGIN}\n${body}\n${END}`;
  const earlier = findBlock(original);
  if (earlier) {
    const [start, end] = earlier;
    const edit = { inserted: block, replaced: original.slice(start, end) };
    return { text: original.slice(0, start) + block + original.slice(end), edit };
  }
  const inserted = `${original === "" ? "" : "\n"}${block}\n`;
  return { text: original + inserted, edit: { inserted, replaced: "" } };
}

/** Undoes `insertBlock`, keeping what was changed outside the block. */
export function removeBlock(text: string, { inserted, replaced }: BlockEdit): string {
  const exact = text.lastIndexOf(inserted);
  const block = exact >= 0 ? [exact, exact + inserted.length] : findBlock(text);
  if (!block) return text;
  let [before, after] = [text.slice(0, block[0]), text.slice(block[1])];
  if (replaced) return before + replaced + after;
  if (exact < 0) {
    if (inserted.startsWith("\n")) before = before.replace(/\r?\n$/, "");
    after = after.replace(/^\r?\n/, "");
  }
  const wouldJoinLines = before !== "" && after !== "" && !before.endsWith("\n");
  return before + (wouldJoinLines ? "\n" : "") + after;
}

/** A script for `node -e` that copies its input without the block: git's clean filter for the brief's file. */
export const STRIP_BLOCK_SCRIPT: string =
  `const text = require("fs").readFileSync(0, "latin1"), end = text.lastIndexOf("${END}"), ` +
  `start = text.lastIndexOf("${BEGIN}", end); process.stdout.write(end < 0 || start < 0 ? text : ` +
  `text.slice(0, Math.max(start - 1, 0)) + text.slice(end + ${END.length + 1}), "latin1")`;

function findBlock(text: string): [start: number, end: number] | undefined {
  const start = text.lastIndexOf(BEGIN, text.lastIndexOf(END));
  const end = text.indexOf(END, start);
  return start < 0 || end < 0 ? undefined : [start, end + END.length];
}

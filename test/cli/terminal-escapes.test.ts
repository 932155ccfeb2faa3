import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { print, toJson } from "../../cli/output.ts";
import { withoutControls } from "../../core/log.ts";

const CONTROL = /(?![\n\t])\p{Cc}/u;
const pieces = fc.constantFrom("\x1b", "[2J", "]52;c;x", "\x07", "\x9b", "\r", "\b", "\\", "u001b", "r", "\n", "word");
const hostile = fc.array(pieces).map((parts) => parts.join(""));

function printed(text: string) {
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  print(text);
  const output = String(write.mock.lastCall?.[0]);
  write.mockRestore();
  return output;
}

test("whatever a command prints, only styles reach the terminal, and JSON keeps its value", () => {
  expect(printed("\x1b[1mbold\x1b[22m")).toBe("\x1b[1mbold\x1b[22m\n");
  const property = fc.property(hostile, (text) => {
    expect(printed(text)).not.toMatch(CONTROL);
    expect(JSON.parse(printed(toJson(text)))).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test("a log line stays JSON, and decodes to no control character", () => {
  const property = fc.property(hostile, (msg) => {
    const logged = JSON.parse(withoutControls(JSON.stringify({ msg }))).msg;
    expect(logged).toBe(msg.replace(new RegExp(CONTROL, "gu"), "\uFFFD"));
  });
  fc.assert(property, { seed: 1 });
});

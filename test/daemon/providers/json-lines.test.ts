import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonLines } from "../../../daemon/providers/json-lines.ts";

const text = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\u2028", "\r", "\n", "{", "}"));
const message = fc.dictionary(text, fc.oneof(text, fc.jsonValue())).map((value) => JSON.stringify(value));
const banner = fc.oneof(fc.lorem(), fc.constantFrom("", "{cut off", "[1]", "null", "  {}"));

test("finds the same messages however the output is cut, and whatever lies between them", () => {
  const lines = fc.array(fc.record({ banner, message, end: fc.constantFrom("\n", "\r\n") }));
  fc.assert(
    fc.property(lines, fc.array(fc.nat(40)), fc.constantFrom("", "\uFEFF"), (given, sizes, mark) => {
      const found: object[] = [];
      const read = jsonLines((value) => found.push(value));
      let rest = mark + given.map((line) => line.message + line.end + line.banner + line.end).join("");
      for (const size of [...sizes, rest.length]) {
        read(rest.slice(0, size));
        rest = rest.slice(size);
      }
      expect(found).toEqual(given.map((line) => JSON.parse(line.message)));
    }),
    { seed: 7, numRuns: 200 },
  );
});

test("takes a message of 32 MiB, and refuses a line without end", () => {
  const chunk = "x".repeat(2 ** 16);
  const lengths: number[] = [];
  const read = jsonLines((value: any) => lengths.push(value.text.length));
  const feed = (count: number) => Array.from({ length: count }, () => read(chunk));
  read('{"text":"');
  feed(512);
  read('"}\n');
  expect(lengths).toEqual([2 ** 25]);
  expect(() => feed(1025)).toThrow("over 64 MiB");
});

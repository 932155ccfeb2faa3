import { expect, test } from "vitest";
import { formatTable } from "../../cli/format.ts";

test("a table's last column wraps within a terminal's width, and stays on one line in a pipe", async () => {
  const rows = [["3f2a", "Waiting for a host: none is online."]];
  expect((await formatTable(["RUN", "NOTE"], rows, 30)).split("\n")).toEqual([
    "RUN   NOTE",
    "3f2a  Waiting for a host: none",
    "      is online.",
  ]);
  expect(await formatTable(["RUN", "NOTE"], rows, Infinity)).toBe(`RUN   NOTE\n3f2a  ${rows[0]![1]}`);
});

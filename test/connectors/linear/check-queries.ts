// Checks the connector's queries against Linear's published schema, and their size against its limit.
// Usage: npm run check:linear -- path/to/schema.graphql
import { readFileSync } from "node:fs";
import { buildSchema, NoDeprecatedCustomRule, parse, specifiedRules, validate } from "graphql";
import { FETCH_SIZE } from "../../../connectors/linear/inbound.ts";
import * as mutations from "../../../connectors/linear/mutations.ts";
import * as queries from "../../../connectors/linear/queries.ts";

const MAX_POINTS = 10_000;

const [path] = process.argv.slice(2);
if (!path) {
  console.error("Give the path of schema.graphql, from packages/sdk/src in github.com/linear/linear.");
  process.exit(2);
}
const schema = buildSchema(readFileSync(path, "utf8"));

for (const [name, { document }] of Object.entries({ ...queries, ...mutations })) {
  const tree = parse(document);
  const problems = validate(schema, tree, [...specifiedRules, NoDeprecatedCustomRule]).map(({ message }) => message);
  const points = Math.ceil(pointsOf(tree.definitions[0]) - 1);
  if (points > MAX_POINTS) problems.push(`is over ${MAX_POINTS} points`);
  console.log(`${problems.length > 0 ? "FAIL" : "ok  "} ${name} (${points} points)`, ...problems);
  if (problems.length > 0) process.exitCode = 1;
}

/** Linear counts 0.1 for a value and 1 for an object, and multiplies a list's nodes by its `first`. */
function pointsOf(field, count = 1): number {
  if (!field.selectionSet) return 0.1;
  const first = field.arguments?.find(({ name }) => name.value === "first")?.value;
  const size = first?.kind === "Variable" ? FETCH_SIZE : Number(first?.value ?? 50);
  const inner = field.selectionSet.selections.map((child) => pointsOf(child, child.name?.value === "nodes" ? size : 1));
  return count * inner.reduce((sum, points) => sum + points, 1);
}

import { readFileSync } from "node:fs";
import { buildSchema, getVariableValues, parse, validate, valueFromASTUntyped } from "graphql";
import { pageOf } from "../../support/http-server.ts";

/** With LINEAR_SCHEMA set to the path of Linear's schema, every request and its variables are checked against it. */
const schema = process.env.LINEAR_SCHEMA ? buildSchema(readFileSync(process.env.LINEAR_SCHEMA, "utf8")) : undefined;

/** Answers a request from plain objects, whose fields with arguments are functions. */
export function execute(root: object, query: string, variables = {}) {
  const document = parse(query);
  const operation: any = document.definitions[0];
  if (schema) {
    const { errors = [] } = getVariableValues(schema, operation.variableDefinitions, variables);
    const [error] = [...validate(schema, document), ...errors];
    if (error) throw error;
  }
  return select(root, operation.selectionSet, variables);
}

function select(value, selectionSet, variables) {
  if (!selectionSet || value == null) return value ?? null;
  if (Array.isArray(value)) return value.map((item) => select(item, selectionSet, variables));
  const argumentsOf = (node) =>
    Object.fromEntries(node.arguments.map(({ name, value }) => [name.value, valueFromASTUntyped(value, variables)]));
  const result = {};
  for (const field of selectionSet.selections) {
    if (field.directives.some((directive) => !argumentsOf(directive).if)) continue;
    if (field.kind === "InlineFragment") {
      Object.assign(result, select(value, field.selectionSet, variables));
      continue;
    }
    const found = value[field.name.value];
    const resolved = typeof found === "function" ? found(argumentsOf(field)) : found;
    result[(field.alias ?? field.name).value] = select(resolved, field.selectionSet, variables);
  }
  return result;
}

/** A list field, newest first. One that is read with a cursor comes in short pages, with an empty one among them. */
export function connection(items: () => any[]) {
  return (args: any = {}) => {
    const { filter = {}, first = 50, after, orderBy = "createdAt", includeArchived } = args;
    const all = items()
      .filter((item) => (includeArchived || !item.archivedAt) && matches(item, filter))
      .sort((a, b) => (b[orderBy] ?? "").localeCompare(a[orderBy] ?? ""));
    const { items: nodes, next } = pageOf(all, after, "after" in args ? { gaps: true } : { size: first });
    return { nodes, pageInfo: { hasNextPage: next !== undefined, endCursor: next ?? String(Number(after ?? 0) + 1) } };
  };
}

const COMPARATORS = {
  eq: (value, wanted) => value === wanted,
  in: (value, wanted) => wanted.includes(value),
  gte: (value, wanted) => value >= wanted,
  null: (value, wanted) => (value == null) === wanted,
  eqIgnoreCase: (value, wanted) => value?.toLowerCase() === wanted.toLowerCase(),
  containsIgnoreCase: (value, wanted) => value?.toLowerCase().includes(wanted.toLowerCase()),
  and: (value, filters) => filters.every((filter) => matches(value, filter)),
  or: (value, filters) => filters.some((filter) => matches(value, filter)),
  some: (list, filter) => list().nodes.some((item) => matches(item, filter)),
};

function matches(value, filter): boolean {
  return Object.entries(filter).every(([key, wanted]) =>
    key in COMPARATORS ? COMPARATORS[key](value, wanted) : matches(value?.[key], wanted),
  );
}

/** An error as Linear words it. */
export function refusal(message: string, code = "INPUT_ERROR", type = "invalid input") {
  return Object.assign(new Error(message), { extensions: { code, type } });
}

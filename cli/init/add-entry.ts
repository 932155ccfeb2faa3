import { isMap, isScalar, type Node, parseDocument, stringify, type YAMLMap } from "yaml";

const STYLE = { lineWidth: 0, flowCollectionPadding: true } as const;

/**
 * Sets a key in YAML text unless it is there. It only inserts, since printing the document anew would respell what
 * a person wrote.
 */
export function addEntry(text: string, path: string[], value: unknown): string {
  const source = text.replace(/(?<=[^\n])$/, "\n");
  let node: unknown = parseDocument(source).contents;
  let parent: { map: YAMLMap; key: Node } | undefined;
  for (const [depth, name] of path.entries()) {
    const entry = path.slice(depth).reduceRight((inner, key) => ({ [key]: inner }), value);
    if (!isMap(node)) {
      if (!parent) return source + stringify(entry, STYLE);
      const keyEnd = parent.key.range?.[1] ?? 0;
      if (parent.map.flow) return splice(source, source.indexOf(":", keyEnd) + 1, ` ${inline(entry)}`);
      return insertBlock(source, keyEnd, columnOf(source, parent.key) + 2, entry);
    }
    const pair = node.items.find(({ key }) => isScalar(key) && key.value === name);
    if (!pair) return addToMap(source, node, entry, depth === 0);
    parent = { map: node, key: pair.key as Node };
    node = pair.value;
  }
  return text;
}

function addToMap(source: string, map: YAMLMap, entry: unknown, isRoot: boolean): string {
  const [start = 0, end = 0] = map.range ?? [];
  if (map.flow) return splice(source, start + 1, `${inline(entry).slice(1, -2)}${map.items.length > 0 ? "," : " "}`);
  const column = columnOf(source, map.items[0]?.key as Node);
  return isRoot
    ? insertBlock(`${source}\n`, source.length, column, entry)
    : insertBlock(source, end - 1, column, entry);
}

/** On new lines, after the one that holds `offset`. */
function insertBlock(source: string, offset: number, column: number, entry: unknown): string {
  const block = stringify(entry, STYLE).replace(/^(?=.)/gm, " ".repeat(column));
  return splice(source, source.indexOf("\n", offset) + 1, block);
}

function inline(entry: unknown): string {
  return stringify(entry, { ...STYLE, collectionStyle: "flow" }).trim();
}

function columnOf(source: string, node: Node): number {
  const start = node.range?.[0] ?? 0;
  return start - (source.slice(0, start).lastIndexOf("\n") + 1);
}

function splice(source: string, offset: number, addition: string): string {
  return source.slice(0, offset) + addition + source.slice(offset);
}

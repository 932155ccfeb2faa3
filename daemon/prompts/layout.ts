/** Empty parts are left out. */
type Part = string | false | undefined;

export function paragraphs(...parts: Part[]): string {
  return present(parts).join("\n\n");
}

export function lines(...parts: Part[]): string {
  return present(parts).join("\n");
}

export function bullets(items: Part[]): string {
  return lines(...present(items).map((item) => `- ${item}`));
}

/** Empty when it has nothing under its heading. */
export function section(heading: string, ...parts: Part[]): string {
  const body = paragraphs(...parts);
  return body && `## ${heading}\n\n${body}`;
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function present(parts: Part[]): string[] {
  return parts.map((part) => (part || "").trim()).filter(Boolean);
}

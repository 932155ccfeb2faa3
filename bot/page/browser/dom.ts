export type Child = Node | string | false | null | undefined;

/** Makes an element. A string always becomes a text node, so nobody's text is ever read as HTML. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

/** A link to another view of this page. */
export function link(place: Record<string, string>, className: string, ...children: Child[]): HTMLAnchorElement {
  return Object.assign(h("a", className, ...children), { href: `#${new URLSearchParams(place)}` });
}

export function card(title: string, aside: string, ...children: Child[]): HTMLElement {
  return h("section", "card", h("h2", "", title, h("span", "muted", aside)), ...children);
}

export function badge(state: string): HTMLElement {
  return h("span", `badge ${state}`, state === "waiting_local_directory" ? "waiting" : state);
}

/** Crewline's own messages put names and commands between backticks. */
export function withCode(message: string): Child[] {
  return message.split("`").map((piece, index) => (index % 2 ? h("code", "", piece) : piece));
}

/** Changes only what differs, so that focus, a selection or a click in progress outlives a refresh. */
export function show(parent: Element, ...children: Child[]): void {
  const wanted = present(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  for (const [index, next] of wanted.entries()) {
    const current = parent.childNodes[index];
    if (!current) parent.append(next);
    else if (current.isEqualNode(next)) continue;
    else if (current instanceof Element && current.cloneNode().isEqualNode(next.cloneNode()))
      show(current, ...next.childNodes);
    else current.replaceWith(next);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

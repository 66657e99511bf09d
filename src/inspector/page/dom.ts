// Every node of the page is made here, and strings only ever become text nodes or attribute values.
export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

function build<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/** A string in place of the attributes is the class. */
export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  return build(document.createElement(tag), named, children);
}

export function svg(tag: "svg" | "rect" | "title", attributes: Attributes, ...children: Child[]): SVGElement {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

/** Leaves the node alone when the text is the same, so that a selection survives. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

/** Offers `[value, label]` pairs, and keeps the choice if it is still among them. */
export function setOptions(select: HTMLSelectElement, options: (readonly [string, string])[]): void {
  const shown = Array.from(select.options, ({ value, textContent }) => [value, textContent]);
  if (JSON.stringify(shown) === JSON.stringify(options)) return;
  const chosen = select.value;
  fill(select, ...options.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));
}

export interface Row<T> {
  root: Element;
  update(item: T): void;
}

/** A row that draws its content anew whenever its item differs from the last. */
export function redrawn<T>(root: Element, draw: (item: T) => Child[]): Row<T> {
  let drawn: string | undefined;
  return {
    root,
    update(item) {
      const state = JSON.stringify(item);
      if (state !== drawn) fill(root, ...draw(item));
      drawn = state;
    },
  };
}

/** Keeps `parent`'s children in step with a list. Rows stay in place, and so keep focus and scroll position. */
export function keyedList<T>(parent: Element, keyOf: (item: T) => string, create: (item: T) => Row<T>) {
  let rows = new Map<string, Row<T>>();
  return (items: T[]): void => {
    const previous = rows;
    rows = new Map();
    for (const item of items) {
      const key = keyOf(item);
      const row = previous.get(key) ?? create(item);
      row.update(item);
      rows.set(key, row);
    }
    for (const [key, row] of previous) if (!rows.has(key)) row.root.remove();
    let next = parent.firstElementChild;
    for (const { root } of rows.values()) {
      if (root === next) next = next.nextElementSibling;
      else parent.insertBefore(root, next);
    }
  };
}

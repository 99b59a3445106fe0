// Building pages. Text only ever becomes a text node, so stored text cannot turn into markup.

// Characters that reorder or hide text are shown as escapes.
const INVISIBLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\u{e0000}-\u{e007f}]/gu;
const visible = (text) => text.replace(INVISIBLE, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

function build(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  if (parts[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(parts.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value === true) element.setAttribute(name, "");
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
  }
  return fill(element, parts);
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((each) => each != null && each !== false && each !== "");
  element.replaceChildren(...shown.map((each) => (each instanceof Node ? each : visible(String(each)))));
  return element;
}

// h("a.link", { href }, "text", child)
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (chance) => `${Math.floor(chance * 100 + 1e-9)}%`;
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const badge = (status) => h(`span.badge.${status}`, status);
export const kbd = (key) => h("kbd", key);
export const empty = (title, ...rest) => h("div.empty", h("h2", title), h("p", rest));
export const meter = (share) => h("meter", { value: share, low: 0.4, high: 0.7, optimum: 1 });

export function link(view, params = {}) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return `#/${view}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

export const keyName = (key) => [h("span.dim", key.namespace, " / "), h("bdi", key.subject), h("span.dim", " / "), h("bdi", key.predicate)];
export const keyLink = (key) => h("a", { href: link("key", key) }, keyName(key));
export const valuesOf = (row) => h("span.values", row.values.map((each) => h("code", each)), row.more > 0 && h("span.dim", `+${number(row.more)}`));

export function table(headers, rows) {
  const head = h("thead", h("tr", headers.map((each) => h("th", { scope: "col" }, each))));
  return h("div.scroll", h("table", head, h("tbody", rows.map((cells) => h("tr", cells.map((each) => h("td", [each])))))));
}

export function choice(label, options, value, onchange) {
  const items = options.map(([each, text]) => h("option", { value: each, selected: each === value }, text));
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value, event.target.blur()) }, items);
}

export function pager(offset, total, go, size = 50) {
  return h("div.pager",
    h("span.dim", total ? `${number(offset + 1)}–${number(Math.min(offset + size, total))} of ${number(total)}` : ""),
    h("button", { disabled: !offset, onclick: () => go(Math.max(offset - size, 0)) }, "Previous"),
    h("button", { disabled: offset + size >= total, onclick: () => go(offset + size) }, "Next"));
}

export function dialog(title, ...children) {
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h("h2", title), children);
  document.body.append(box);
  box.showModal();
  return box;
}

let hiding;
export function toast(...children) {
  const box = fill(document.getElementById("toast"), children);
  clearTimeout(hiding);
  hiding = setTimeout(() => fill(box), 8000);
}

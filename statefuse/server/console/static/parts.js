// Small components that know nothing of memory.

import { number, percent } from "./format.js";
import { html, useEffect, useRef, useState } from "./lib.js";
import { go, state } from "./store.js";

export const PAGE = 50;

/** @param {string} status */
export const badge = (status) => html`<span class="badge ${status}">${status}</span>`;

/** @param {string | number} key */
export const kbd = (key) => html`<kbd>${key}</kbd>`;

/** @param {number} share */
export const meter = (share) =>
  html`<meter value=${share} low="0.4" high="0.7" optimum="1" aria-label="Right in ${percent(share)}" />`;

/** @param {Event} event */
export const typedIn = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** Turns a function of a form's fields into its submit handler.
 * @type {(use: (fields: Record<string, string>) => unknown) => (event: Event) => void} */
export const submitting = (use) => (event) => {
  event.preventDefault();
  const fields = new FormData(/** @type {HTMLFormElement} */ (event.target));
  use(/** @type {Record<string, string>} */ (Object.fromEntries(fields)));
};

/** @param {{title: string, children?: Content}} props */
export const Empty = ({ title, children }) => html`<div class="empty"><h2>${title}</h2><p>${children}</p></div>`;

/** @param {{title: Content, children: Content}} props */
export const Card = ({ title, children }) => html`<section class="card"><h2>${title}</h2>${children}</section>`;

/** @param {{error?: Error}} props */
export const Alert = ({ error }) => error && html`<p class="error" role="alert">${error.message}</p>`;

/** Draws a reply's data, or says why there is none.
 * @template T
 * @param {import("./store.js").Reply<T>} reply
 * @param {(data: T) => Content} draw */
export function loaded({ data, error }, draw) {
  if (data) return draw(data);
  return error ? html`<${Empty} title="That did not work">${error.message}<//>` : html`<p class="loading">Loading…</p>`;
}

/** @param {{headers: string[], rows: Content[][]}} props */
export const Table = ({ headers, rows }) => html`
  <table>
    <thead><tr>${headers.map((each) => html`<th scope="col">${each}</th>`)}</tr></thead>
    <tbody>${rows.map((cells) => html`<tr>${cells.map((each, at) => html`<td data-label=${headers[at]}>${each}</td>`)}</tr>`)}</tbody>
  </table>`;

/** `total` is null while it is only known that there is more. The offset is by default the address's.
 * @param {{total: number | null, offset?: number, turn?: (offset: number) => void}} props */
export function Pager({ total, offset = +(state.params.offset ?? 0), turn = (to) => go({ offset: to || null }) }) {
  if (!offset && total != null && total <= PAGE) return null;
  const end = Math.min(offset + PAGE, total ?? Infinity);
  return html`
    <div class="pager">
      <span class="dim">${end > offset ? `${number(offset + 1)}–${number(end)}` : "No more"}${total != null && ` of ${number(total)}`}</span>
      <button type="button" disabled=${!offset} onClick=${() => turn(Math.max(offset - PAGE, 0))}>Previous</button>
      <button type="button" disabled=${end === total} onClick=${() => turn(offset + PAGE)}>Next</button>
    </div>`;
}

/** The pager of one of a view's several lists.
 * @param {{part: string, total: number | null}} props */
export function PartPager({ part, total }) {
  const offset = part === state.params.part ? +(state.params.offset ?? 0) : 0;
  return html`<${Pager} total=${total} offset=${offset} turn=${(/** @type {number} */ to) => go({ part, offset: to })} />`;
}

/** Pages a list that is here whole.
 * @template T
 * @param {{items: T[], draw: (some: T[]) => Content}} props */
function Pages({ items, draw }) {
  const [offset, turn] = useState(0);
  const at = offset < items.length ? offset : 0;
  return [draw(items.slice(at, at + PAGE)), html`<${Pager} total=${items.length} offset=${at} turn=${turn} />`];
}

/** @type {<T>(items: T[], draw: (some: T[]) => Content) => Content} */
export const paged = (items, draw) => html`<${Pages} items=${items} draw=${draw} />`;

/** Shows the first few items, and more at each click.
 * @param {{items: Content[], few: number}} props */
export function Few({ items, few }) {
  const [count, setCount] = useState(few);
  const more = html`<button type="button" class="more" onClick=${() => setCount(count + PAGE)}>${number(items.length - count)} more</button>`;
  return [items.slice(0, count), items.length > count && more];
}

/** A list box for a parameter of the address. It gives up the focus, so that keys work again.
 * @param {{label: string, name: string, options: string[][], also?: Changes}} props */
export function Choice({ label, name, options, also }) {
  /** @param {Event} event */
  function onChange(event) {
    go({ [name]: typedIn(event), offset: null, ...also });
    /** @type {HTMLElement} */ (event.target).blur();
  }
  return html`
    <select aria-label=${label} value=${state.params[name] ?? options[0][0]} onChange=${onChange}>
      ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>`;
}

/** A text box for a parameter of the address.
 * @param {{label: string, name?: string, also?: Changes}} props */
export const Filter = ({ label, name = "search", also }) => html`
  <input type="search" aria-label=${label} placeholder=${label} value=${state.params[name] ?? ""}
    onInput=${(/** @type {Event} */ event) => go({ [name]: typedIn(event), offset: null, ...also })} />`;

/** A modal form. With an `action`, it has a button that submits it.
 * @param {{title: string, close: () => void, children: Content, action?: string, isOff?: boolean,
 *   submit?: (fields: Record<string, string>) => unknown}} props */
export function Dialog({ title, close, children, action, isOff, submit = close }) {
  const box = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useEffect(() => box.current?.showModal(), []);
  return html`
    <dialog ref=${box} aria-label=${title} onClose=${close}>
      <form onSubmit=${submitting((fields) => isOff || submit(fields))}>
        <h2>${title}</h2>
        ${children}
        <div class="buttons">
          <button type="button" onClick=${close}>${action ? "Cancel" : "Close"}</button>
          ${action && html`<button class="primary" disabled=${isOff}>${action}</button>`}
        </div>
      </form>
    </dialog>`;
}

/** A list beside what is chosen from it.
 * @param {{label: string, rows: {id: string, content: Content}[], chosen?: string, choose: (at: number) => void,
 *   children: Content}} props */
export function Picker({ label, rows, chosen, choose, children }) {
  const list = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => {
    const [box, row] = [list.current, list.current?.querySelector("li:has([aria-current])")];
    if (!box || !(row instanceof HTMLElement)) return; // Only the list scrolls, and never the page.
    box.scrollTop = Math.min(
      row.offsetTop,
      Math.max(box.scrollTop, row.offsetTop + row.offsetHeight - box.clientHeight),
    );
  }, [chosen]);
  return html`
    <section class="picker" aria-label=${label}>
      <ul class="rows" ref=${list}>
        ${rows.map(({ id, content }, at) => html`<li key=${id}><button aria-current=${id === chosen ? "true" : null} onClick=${() => choose(at)}>${content}</button></li>`)}
      </ul>
      ${children}
    </section>`;
}

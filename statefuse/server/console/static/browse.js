// Finding things: namespaces, their subjects and predicates, and search.

import { answersTable } from "./claims.js";
import { number } from "./format.js";
import { html } from "./lib.js";
import { Empty, Filter, loaded, Pager, Table } from "./parts.js";
import { link, state, useCall } from "./store.js";

/** The way from all namespaces down to a subject.
 * @param {{namespace?: string, children?: Content}} props */
export const Trail = ({ namespace, children }) => html`
  <nav class="trail" aria-label="Place">
    <a href=${link("browse")}>Namespaces</a>
    ${namespace && html`<a href=${link("browse", { namespace })}><bdi>${namespace}</bdi></a>`}${children}
  </nav>`;

/** @param {{namespace?: string, part: string}} props */
function Names({ namespace, part }) {
  const { search, offset } = state.params;
  const noun = namespace ? { subjects: "Subject", predicates: "Predicate" }[part] : "Namespace";
  /** @param {string} name */
  function addressOf(name) {
    if (!namespace) return link("browse", { namespace: name });
    return part === "subjects"
      ? link("subject", { namespace, subject: name })
      : link("search", { namespace, predicate: name });
  }
  return loaded(useCall("names", { namespace, part, search, offset }), ({ total, rows }) => {
    const wider = html`<a href=${link("search", { namespace, search })}>Search keys and values instead</a>`;
    if (total === 0)
      return html`<${Empty} title=${search ? "No name here matches" : "Nothing is here yet"}>${search && wider}<//>`;
    const cells = rows.map(({ name, keys, conflicts }) => [
      html`<a class="key" href=${addressOf(name)}><bdi>${name}</bdi></a>`,
      number(keys),
      conflicts
        ? html`<a class="badge open" href=${link("inbox", namespace ? { namespace, search: name } : { namespace: name })}>${number(conflicts)} to review</a>`
        : "none",
    ]);
    return html`<section class="card"><${Table} headers=${[noun, "Keys", "Conflicts"]} rows=${cells} /><${Pager} total=${total} /></section>`;
  });
}

export function Browse() {
  const { namespace, part = "subjects" } = state.params;
  /** @type {(name: string, text: string) => Content} */
  const tab = (name, text) =>
    html`<a class="button" href=${link("browse", { namespace, part: name })} aria-current=${name === part ? "page" : null}>${text}</a>`;
  return html`
    ${namespace && html`<${Trail} />`}
    <div class="toolbar">
      <h1><bdi>${namespace ?? "Namespaces"}</bdi></h1>
      ${namespace && [tab("subjects", "Subjects"), tab("predicates", "Predicates")]}
      <${Filter} label="Filter by name" />
    </div>
    <${Names} key=${`${namespace} ${part}`} namespace=${namespace} part=${part} />`;
}

export function Search() {
  const { namespace, predicate, search, offset } = state.params;
  const found = useCall("search", { namespace, predicate, search, offset });
  return html`
    ${namespace && html`<${Trail} namespace=${namespace} />`}
    <div class="toolbar"><h1><bdi>${predicate ?? "Search"}</bdi></h1><${Filter} label="Names or values" /><span class="dim">Answers are for now, in any context.</span></div>
    ${loaded(found, ({ total, rows }) =>
      total === 0
        ? html`<${Empty} title="Nothing matches">No key has those words in its name or its values.<//>`
        : html`<section class="card">${answersTable(rows)}<${Pager} total=${total} /></section>`,
    )}`;
}

// Sources: how often each is right, what rests on one, and retracting it.

import { claimsTable, sourceLink, sourceLinks } from "./claims.js";
import { counted, number, percent, sourceId, sourceName } from "./format.js";
import { html, useState } from "./lib.js";
import { figure, NamespaceChoice } from "./overview.js";
import { Alert, Card, Dialog, Empty, Few, loaded, meter, Pager, paged, Table } from "./parts.js";
import { link, post, state, toast, useAction, useCall, useRight } from "./store.js";

/** @param {TrackRecord} record */
const reviews = ({ right, reviewed }) => (reviewed ? `${number(right)} of ${number(reviewed)}` : "unreviewed");

/** @param {TrackRecord} record */
const cellsOf = (record) => [
  html`<span class="rate">${meter(record.accuracy)}${percent(record.accuracy)}</span>`,
  reviews(record),
  number(record.conflicts),
];
const RECORD = ["Estimated right", "Right in reviews", "In conflicts"];

export function Sources() {
  const { namespace, offset } = state.params;
  /** @param {Reliability} each */
  const chips = (each) =>
    Object.entries(each.by_predicate).map(
      ([name, own]) => html`<span class="chip">${name} ${percent(own.accuracy)}</span>`,
    );
  return html`
    <div class="toolbar"><h1>Sources</h1><${NamespaceChoice} /></div>
    ${loaded(useCall("sources", { namespace, offset }), ({ total, rows }) => {
      if (!total)
        return html`<${Empty} title="No source is in a conflict">A source gets a record once it disagrees with another.<//>`;
      const cells = rows.map((each) => [
        html`${sourceLink(each.source)} <span class="dim">${each.source.source_type}</span>`,
        ...cellsOf(each),
        html`<span class="values"><${Few} items=${chips(each)} few=${6} /></span>`,
        sourceLinks(each.echoes),
      ]);
      return html`<section class="card"><${Table} headers=${["Source", ...RECORD, "By predicate", "Echoes"]} rows=${cells} /><${Pager} total=${total} /></section>`;
    })}`;
}

/** @param {{source: SourceKey, close: () => void}} props */
function Retraction({ source, close }) {
  const [{ shared, offset }, setAsked] = useState({ shared: false, offset: 0 });
  const plan = useCall("retraction", { ...source, shared, offset }, state.written);
  const { run, isBusy, error } = useAction();
  const count = plan.isCurrent ? plan.data?.claims.total : null;
  /** @param {Record<string, string>} fields */
  async function submit({ reason }) {
    const { retracted } = await post("retract-source", { ...source, shared, reason, preview: plan.data?.preview });
    toast(`Retracted ${counted(retracted, "claim")} of ${sourceName(source)}.`);
    close();
  }
  return html`
    <${Dialog} title="Retract ${sourceName(source)}?" close=${close} isOff=${isBusy || !count}
      action=${count == null ? "Counting…" : `Retract ${counted(count, "claim")}`}
      submit=${(/** @type {Record<string, string>} */ fields) => run(() => submit(fields))}>
      <input name="reason" aria-label="Reason" placeholder="Reason (optional)" autocomplete="off" />
      <label><input type="checkbox" checked=${shared} onChange=${() => setAsked({ shared: !shared, offset: 0 })} /> Also the claims that another source supports</label>
      <${Alert} error=${error?.code === "changed" ? new Error("Its claims changed meanwhile, so nothing was retracted. This is the new preview.") : error} />
      ${loaded(
        plan,
        ({ claims, kept }) => html`
          <p>These would be retracted${kept > 0 && `, and ${counted(kept, "claim")} would stay for another source`}. What is derived from them then shows as unsupported. Undo does not bring them back.</p>
          ${claims.rows.length > 0 && claimsTable(claims.rows)}
          <${Pager} total=${claims.total} offset=${offset} turn=${(/** @type {number} */ to) => setAsked({ shared, offset: to })} />`,
      )}
    <//>`;
}

export function Source() {
  const { source_type, system, actor_id, offset } = state.params;
  // It reads the whole log, so it does not follow the writes of others.
  const reply = useCall("source", { source_type, system, actor_id, offset }, state.written);
  const [isRetracting, setRetracting] = useState(false);
  const mayWrite = useRight("write");
  return loaded(reply, ({ source, record, derived, claims }) => {
    const predicates = Object.entries(record?.by_predicate ?? {}).map(([name, own]) => [name, ...cellsOf(own)]);
    return html`
      <nav class="trail" aria-label="Place"><a href=${link("sources")}>Sources</a></nav>
      <div class="toolbar">
        <h1><bdi>${sourceName(source)}</bdi></h1>
        <bdi class="dim">${[source.source_type, source.system].filter(Boolean).join(", ")}</bdi>
        ${Boolean(record?.echoes.length) && html`<span class="dim">· echoes</span>${sourceLinks(record?.echoes ?? [])}`}
        <span class="gap" />
        ${mayWrite && html`<button onClick=${() => setRetracting(true)}>Retract this source…</button>`}
      </div>
      <div class="figures">
        ${figure(number(claims.total ?? 0), derived ? `claims rest on it, ${number(derived)} derived` : "claims rest on it")}
        ${
          record && [
            figure(percent(record.accuracy), "estimated right in conflicts"),
            figure(record.reviewed ? reviews(record) : "–", "right in reviews"),
            figure(number(record.conflicts), "conflicts", link("inbox", { source: sourceId(source) })),
          ]
        }
      </div>
      ${record && html`<${Card} title="Its record by predicate">${paged(predicates, (rows) => html`<${Table} headers=${["Predicate", ...RECORD]} rows=${rows} />`)}<//>`}
      <${Card} title="What rests on it">${claimsTable(claims.rows)}<${Pager} total=${claims.total} /><//>
      ${isRetracting && html`<${Retraction} source=${source} close=${() => setRetracting(false)} />`}`;
  });
}

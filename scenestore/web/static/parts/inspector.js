// What is known of the chosen part of a scene, and the forms that correct it.

import { get } from "./api.js";
import { h, icon, link } from "./dom.js";
import { percent, relationName } from "./words.js";

const MOST_CHIPS = 6;
const ORIGINS = { seen: ["seen"], imported: ["imported"], user: ["yours", "good"], inferred: ["inferred", "inferred"] };

const score = (share) => h("span", { class: "score" }, percent(share));
const conceptLink = (q) => link("/concepts", { q });
const group = (title, chips) => chips.length > 0 && h("div", { class: "group" }, h("h3", {}, title), h("div", { class: "chips" }, chips));
const field = (label, list, value) => h("input", { "aria-label": label, placeholder: label, list, value, required: true, autocomplete: "off" });

function form(onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form", { class: "row", onsubmit }, children);
}

function originTag({ origin, rule }) {
  const [text, tone] = rule ? [`rule: ${rule}`, "inferred"] : (ORIGINS[origin] ?? [`fact: ${origin}`, "going"]);
  return h("span", { class: ["tag", tone] }, text);
}

/** `page` has the `scene`, its `least` score, and the functions `choose`, `correct`, `startDrawing` and `showDraft`. */
export function inspector(page) {
  const { scene } = page;
  const things = [...scene.things.values()];
  const edges = [...scene.edges.values()];
  const close = () => h("button", { class: "quiet round", "aria-label": "Close", onclick: () => page.choose(null) }, icon("close"));
  const heading = (title, ...tools) => h("div", { class: "panel-heading" }, h("h2", { tabindex: -1 }, title), tools);
  const deleter = (change) => h("button", { type: "button", class: "danger", onclick: () => page.correct(change) }, "Delete");
  const dot = (thing) => !thing.inferred && h("i", { class: "dot", style: { "--colour": thing.colour } });

  function chip(part, ...words) {
    const attributes = { class: ["chip", part.inferred && "inferred"], "data-key": part.key, onclick: () => page.choose(part.key) };
    return h("button", attributes, words, h("small", {}, percent(part.score)));
  }

  function some(chips, most = MOST_CHIPS) {
    const more = h("button", { class: "chip faint" }, `${chips.length - most} more`);
    more.onclick = () => {
      more.replaceWith(...chips.slice(most));
      chips[most].focus();
    };
    return chips.length > most + 1 ? [...chips.slice(0, most), more] : chips;
  }

  const labels = (pairs) => pairs.map(([name, share]) => h("a", { class: "chip", href: conceptLink(name) }, name, h("small", {}, percent(share))));

  function implied(id) {
    const byName = Map.groupBy(edges.filter((edge) => edge.start === id && !scene.things.has(edge.end)), (edge) => edge.name);
    const title = (name) => name[0].toUpperCase() + name.slice(1);
    return [...byName].map(([name, found]) => group(title(name), some(found.map((edge) => chip(edge, scene.nameOf(edge.end))), 3)));
  }

  function overview() {
    const seen = things.filter((thing) => !thing.inferred).sort((one, other) => other.score - one.score);
    const guessed = things.filter((thing) => thing.inferred && thing.score >= page.least / 2);
    const chips = (list) => list.map((thing) => chip(thing, dot(thing), thing.label));
    const likely = seen.filter((thing) => thing.score >= page.least).length;
    return [
      heading("In this photo", h("button", { class: "quiet", onclick: page.startDrawing }, icon("plus"), "Add an object")),
      group("Things", some(chips(seen), Math.min(likely, 4 * MOST_CHIPS))) || h("p", { class: "faint" }, "Nothing was found in it."),
      group("Depicts", labels(scene.depicts.map((label) => [label.name, label.score]))),
      group("Perhaps also", some(chips(guessed))),
      implied(scene.id),
    ];
  }

  function thingEdits(thing) {
    const name = field("New name", "things", thing.name);
    const predicate = field("Relation", "predicates");
    const others = things.filter((other) => other !== thing && !other.inferred);
    const other = h("select", { "aria-label": "Related object" }, others.map((one) => h("option", { value: one.key }, one.label)));
    const rename = () => page.correct({ action: "rename", object_id: thing.key, name: name.value });
    const relate = () => page.correct({ action: "relate", subject_id: thing.key, predicate: predicate.value, object_id: other.value });
    return [
      form(rename, name, h("button", {}, "Rename"), deleter({ action: "delete", object_id: thing.key })),
      others.length > 0 && form(relate, predicate, other, h("button", {}, "Add relation")),
    ];
  }

  function thingView(thing) {
    const related = edges.filter((edge) => scene.things.has(edge.end) && [edge.start, edge.end].includes(thing.key));
    const said = (edge) => `${edge.start === thing.key ? "" : `${scene.nameOf(edge.start)} `}${edge.name} ${scene.nameOf(edge.end)}`;
    const guess = thing.rule === "context" && h("div", {}, deleter({ action: "delete", object_id: thing.key }));
    return [
      heading([dot(thing), thing.label, score(thing.score), originTag(thing)], h("a", { class: "button quiet", href: conceptLink(thing.name) }, "Concept"), close()),
      thing.inferred && chain(`${thing.key}/shows`),
      group("Looks", labels(thing.attributes.map((name, place) => [name, thing.attribute_scores[place]]))),
      group("Relations", some(related.map((edge) => chip(edge, said(edge))), 4)),
      implied(thing.key),
      thing.inferred ? guess : h("div", { class: "stack edits" }, thingEdits(thing)),
    ];
  }

  function step(edge) {
    if (edge.relation === "INSTANCE_OF" && edge.premises.length === 1) return step(edge.premises[0]);
    // That a cup means the concept cup goes without saying.
    if (edge.relation === "means" && edge.subject === edge.object && edge.premises.length === 1) return step(edge.premises[0]);
    const end = (id, name) => (scene.things.has(id) || id === scene.id ? h("b", {}, scene.nameOf(id)) : h("a", { href: conceptLink(id) }, h("b", {}, name)));
    const [subject, object] = [end(edge.subject_id, edge.subject), end(edge.object_id, edge.object)];
    const words = edge.relation === "INSTANCE_OF" ? ["the photo shows ", subject] : [subject, ` ${relationName(edge.relation)} `, object];
    const keys = [edge.subject_id, edge.object_id].filter((id) => scene.things.has(id)).join("\n");
    const line = h("p", { class: "step", "data-key": keys || null }, h("span", {}, words), originTag(edge), score(edge.score));
    return h("li", {}, line, edge.premises.length > 0 && h("ul", { class: "chain" }, edge.premises.map(step)));
  }

  function chain(key) {
    const list = h("ul", { class: "chain" }, h("li", { class: "faint busy" }, "Following the premises…"));
    get(`images/${scene.id}/why`, { key }).then(
      (edge) => list.replaceChildren(step(edge)),
      (error) => list.replaceChildren(h("li", { class: "faint" }, error.message)),
    );
    return list;
  }

  function edgeView(edge) {
    const ends = { subject_id: edge.start, predicate: edge.name, object_id: edge.end };
    const predicate = field("New relation", "predicates", edge.name);
    const rename = () => page.correct({ action: "rename_relation", ...ends, new_predicate: predicate.value });
    const edits = form(rename, predicate, h("button", {}, "Rename"), deleter({ action: "unrelate", ...ends }));
    return [
      heading(edge.inferred ? "Why this follows" : "Relation", close()),
      chain(edge.key),
      edge.inferred ? h("h3", {}, "To change it, correct what it follows from.") : h("div", { class: "edits" }, edits),
    ];
  }

  /** Also gives `setBox`, for a box that was dragged on the photo. */
  function adding() {
    const name = field("Name", "things");
    const sides = Object.entries({ Left: 25, Top: 25, Right: 75, Bottom: 75 });
    const inputs = sides.map(([, value]) => h("input", { type: "number", min: 0, max: 100, step: "any", value, required: true }));
    const box = () => inputs.map((input) => input.value / 100);
    const corners = h("div", { class: "corners", oninput: () => page.showDraft(box()) }, inputs.map((input, place) => h("label", {}, `${sides[place][0]} %`, input)));
    page.showDraft(box());
    const content = [
      heading("Add an object", close()),
      h("p", { class: "faint" }, "Drag a box around it on the photo, or type its edges."),
      form(() => page.correct({ action: "add", name: name.value, box: box() }), name, h("button", { class: "primary" }, "Add"), corners),
    ];
    const setBox = (dragged) => inputs.forEach((input, place) => (input.value = (100 * dragged[place]).toFixed(1)));
    return { content, setBox, name };
  }

  const view = (key) => (scene.things.has(key) ? thingView(scene.things.get(key)) : scene.edges.has(key) ? edgeView(scene.edges.get(key)) : overview());
  return { view, adding };
}

// The Cypher console. Its address holds the query and its parameters.

import { asJson, call, get, latest, post } from "../parts/api.js";
import { addCards, card } from "../parts/cards.js";
import { $, $$, address, fill, h, isPlain, link, show, tabs } from "../parts/dom.js";
import { drawGraph } from "../parts/graph.js";
import { colour, count, shorten } from "../parts/words.js";

const ROWS_A_PAGE = 200;
const LONGEST_CELL = 400;
// Servers and proxies refuse addresses of some thousands of characters.
const LONGEST_ADDRESS = 6000;
const form = $("#console");
const request = latest((statement) => post("cypher", statement));
let shown = null;

function cell(value, photos) {
  if (typeof value === "number") return h("td", { class: "number", title: value }, `${Number.isInteger(value) ? value : Number(value.toPrecision(4))}`);
  if (typeof value !== "string") return h("td", {}, h("code", {}, shorten(JSON.stringify(value), LONGEST_CELL)));
  const href = photos.has(value) ? `/photos/${photos.get(value)}` : value.startsWith("/c/") && !value.includes(" ") && link("/concepts", { q: value });
  return h("td", {}, href ? h("a", { class: "link", href }, value) : shorten(value, LONGEST_CELL));
}

function showTable({ columns, rows, photos }) {
  const ids = new Map(photos.flatMap(({ id, path }) => [[id, id], [path, id]]));
  const body = h("tbody");
  const more = h("button", { class: "more" }, "Show more");
  more.onclick = () => {
    const page = rows.slice(body.children.length, body.children.length + ROWS_A_PAGE);
    body.append(...page.map((row) => h("tr", {}, row.map((value) => cell(value, ids)))));
    more.hidden = body.children.length === rows.length;
  };
  more.onclick();
  const head = columns.map((name, place) => h("th", { scope: "col", class: typeof rows[0]?.[place] === "number" && "number" }, name));
  fill($("#result"), rows.length > 0 && h("div", { class: "panel table", tabindex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, head)), body)), more);
}

function showGraph({ graph }) {
  const place = h("div", { class: "graph" });
  const labels = [...new Set(graph.nodes.map((node) => node.label))];
  const legend = labels.map((label) => h("span", { class: "legend" }, h("i", { class: "dot", style: { "--colour": colour(label, labels) } }), label));
  const note = h("h2", { class: "faint" }, !graph.is_whole && `The first ${graph.nodes.length} nodes`);
  fill($("#result"), h("div", { class: "panel" }, h("div", { class: "panel-heading" }, note, legend), place));
  drawGraph(place, {
    nodes: graph.nodes.map(({ id, label, name }) => ({ key: id, name: name || label, colour: colour(label, labels) })),
    edges: graph.edges.map((edge, key) => ({ ...edge, key, inferred: edge.origin === "inferred" })),
  });
}

const showPhotos = ({ photos }) => fill($("#result"), addCards(h("ul", { class: "cards small" }), photos.map((photo) => card(photo))));
const chooseView = tabs($("#views"), (view) => ({ table: showTable, graph: showGraph, photos: showPhotos })[view](shown.answer));

function readParameters() {
  try {
    return JSON.parse(form.parameters.value.trim() || "{}");
  } catch {
    throw new Error('The parameters must be JSON, such as {"name": "dog"}');
  }
}

async function run() {
  const here = link("/console", { query: form.query.value, parameters: form.parameters.value });
  history.replaceState(null, "", here.length < LONGEST_ADDRESS ? here : "/console");
  show($("#refused"));
  fill($("#summary"), h("span", { class: "busy" }, "Running…"));
  const started = performance.now();
  try {
    const statement = { query: form.query.value, parameters: readParameters() };
    const answer = await request(statement);
    shown = { statement, answer };
    const took = h("span", { class: "score" }, ` in ${((performance.now() - started) / 1000).toFixed(2)} s`);
    fill($("#summary"), count(answer.rows.length, "row"), took);
    $("#views [value=graph]").disabled = !answer.graph.nodes.length;
    $("#views [value=photos]").disabled = !answer.photos.length;
    chooseView(answer.graph.edges.length ? "graph" : "table");
  } catch (error) {
    shown = null;
    show($("#refused"), error.message);
    [$("#summary"), $("#result")].forEach((element) => fill(element));
  }
  $("#views").hidden = $("#downloads").hidden = !shown?.answer.rows.length;
}

async function download(format) {
  const { columns, rows } = shown.answer;
  const objects = () => rows.map((row) => Object.fromEntries(columns.map((name, place) => [name, row[place]])));
  const file = format === "csv" ? await (await call("cypher", { format }, asJson(shown.statement))).blob() : new Blob([JSON.stringify(objects(), null, 1)]);
  const href = URL.createObjectURL(file);
  h("a", { href, download: `query.${format}` }).click();
  URL.revokeObjectURL(href);
}

function offer(query, ...words) {
  const onclick = (event) => {
    if (!isPlain(event)) return;
    event.preventDefault();
    Object.assign(form.query, { value: query.trim() });
    form.parameters.value = "";
    form.scrollIntoView({ block: "nearest" });
    run();
  };
  return h("a", { href: link("/console", { query }), onclick }, words);
}

async function showOutline() {
  const { nodes, edges, facts, cookbook } = await get("schema");
  const entry = (pattern, returned, title, properties) =>
    offer(`MATCH ${pattern}\nRETURN ${returned} LIMIT 15`, h("code", {}, title), properties.length > 0 && h("span", {}, properties.join(", ")));
  fill($("#cookbook"), Object.values(cookbook).map((query) => offer(query, query.split("\n")[0].replace("// ", ""))));
  fill(
    $("#schema"),
    Object.entries(nodes).map(([label, properties]) => entry(`(n:${label})`, "n", `(:${label})`, properties)),
    Object.entries(edges).map(([type, { start, end, properties }]) => entry(`(a)-[r:${type}]->(b)`, "a, r, b", `${start} → ${type} → ${end}`, properties)),
    facts.map((type) => entry(`(a:Concept)-[r:\`${type}\`]->(b)`, "a, r, b", `Concept → ${type} → Concept`, ["source", "weight"])),
  );
}

form.onsubmit = (event) => {
  event.preventDefault();
  run();
};
form.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
$$("#downloads button").forEach((button) => (button.onclick = () => download(button.value)));
form.query.value = address.get("query") ?? "";
form.parameters.value = address.get("parameters") ?? "";
// A link from elsewhere only fills the query in, so that no other site can keep the engine busy.
const isOwnLink = document.referrer.startsWith(`${location.origin}/`);
if (form.query.value && isOwnLink) document.fonts.ready.then(run);
else {
  form.query.focus();
  fill($("#result"), h("div", { class: "empty" }, h("p", {}, "Run a query, or choose one from the cookbook. Nodes and edges are drawn, and ids and paths become photos.")));
}
showOutline();

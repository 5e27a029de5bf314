// A photo's page. Everything that stands for a part of the scene has its key in data-key, so all light up together.

import { ask, facts } from "../parts/answer.js";
import { get, latest, thumbnail } from "../parts/api.js";
import { box, placeBox } from "../parts/cards.js";
import { correct, correctionLine, undo } from "../parts/corrections.js";
import { $, $$, address, fill, h, show } from "../parts/dom.js";
import { fail, toast } from "../parts/frame.js";
import { drawGraph, keepDrawn } from "../parts/graph.js";
import { inspector } from "../parts/inspector.js";
import { showPlayer } from "../parts/player.js";
import { drawable, readScene } from "../parts/scene.js";
import { showDetails, showNeighbours, showSimilar } from "../parts/surroundings.js";
import { count, fileName, percent } from "../parts/words.js";

const SMALLEST_BOX = 0.005;
const id = encodeURIComponent($("#photo").dataset.id);
const picture = $("#picture");
const draft = h("div", { class: "box draft" });
const page = { scene: null, least: 0.5, choose, correct: change, startDrawing, showDraft: (corners) => placeBox(draft, corners) };
let chosen = null;
// The objects that decided the search or the latest answer.
let deciding = [];
let drawn = [];
let adding = null;
let isBusy = false;

/** Lights the parts with these keys, one a line; without any, what is chosen. */
function light(keys) {
  const lit = new Set(keys?.split("\n") ?? (chosen ? [chosen] : deciding));
  const edges = [...page.scene.edges.values()];
  $("#photo").classList.toggle("narrowed", Boolean(keys ?? chosen));
  const near = new Set(drawn.flatMap(({ key, start, end }) => (lit.has(start) || lit.has(end) ? [key, start, end] : [])));
  for (const edge of edges) if (lit.has(edge.key)) lit.add(edge.start).add(edge.end);
  for (const element of $$("[data-key]")) {
    element.classList.toggle("lit", element.dataset.key.split("\n").every((key) => lit.has(key)));
    element.classList.toggle("near", near.has(element.dataset.key));
  }
}

function inspect(content, isDrawing = false) {
  const hadFocus = $("#inspector").contains(document.activeElement);
  fill($("#inspector"), content);
  picture.classList.toggle("drawing", isDrawing);
  if (isDrawing) picture.append(draft);
  else draft.remove();
  if (hadFocus) $("#inspector h2").focus();
  light();
}

function choose(key) {
  const { things, edges } = page.scene;
  // A concept stands for the edge that leads to it.
  const edge = drawn.find(({ end }) => end === key);
  chosen = things.has(key) || edges.has(key) ? key : (edge?.key ?? null);
  adding = null;
  if (chosen) deciding = [];
  history.replaceState(null, "", location.pathname + location.search + (chosen ? `#${encodeURIComponent(chosen.slice(id.length))}` : ""));
  inspect(inspector(page).view(chosen));
}

function pick(key) {
  choose(key === chosen ? null : key);
  $("#inspector").firstElementChild.nextElementSibling.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function startDrawing() {
  chosen = null;
  adding = inspector(page).adding();
  inspect(adding.content, true);
  adding.name.focus({ preventScroll: true });
  picture.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

picture.onpointerdown = (down) => {
  if (!adding) return;
  const frame = picture.getBoundingClientRect();
  const clamp = (share) => Math.min(Math.max(share, 0), 1);
  const at = (event) => [clamp((event.clientX - frame.x) / frame.width), clamp((event.clientY - frame.y) / frame.height)];
  down.preventDefault();
  picture.setPointerCapture(down.pointerId);
  picture.onpointermove = (move) => {
    const [[x1, y1], [x2, y2]] = [at(down), at(move)];
    if (Math.min(Math.abs(x2 - x1), Math.abs(y2 - y1)) < SMALLEST_BOX) return;
    const corners = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
    page.showDraft(corners);
    adding?.setBox(corners);
  };
  picture.onlostpointercapture = () => {
    picture.onpointermove = null;
    adding?.name.focus();
  };
};

function draw() {
  const graph = drawable(page.scene, page.least, $("#inferred").checked);
  drawn = graph.edges;
  const area = ({ box: [x1, y1, x2, y2] }) => (x2 - x1) * (y2 - y1);
  // The small ones come last, so that they can be reached inside the large ones.
  const boxed = [...page.scene.things.values()].filter((thing) => thing.box).sort((one, other) => area(other) - area(one));
  const outline = ({ key, label, score, colour, box: corners }) =>
    box(label, corners, { class: score < page.least && "faint", "data-key": key, style: { "--colour": colour }, onclick: () => pick(key) });
  fill($(".boxes", picture), boxed.map(outline)).ariaHidden = "true";
  $("output[for=least]").textContent = `from ${percent(page.least)}`;
  if (graph.nodes.length) drawGraph($("#graph"), graph, pick);
  else fill($("#graph"), h("p", {}, `Nothing in this photo scores ${percent(page.least)} or more.`));
  if (graph.omitted) $("#graph").append(h("p", {}, `And ${count(graph.omitted, "more thing")}, listed below.`));
  light();
}

const readCaption = latest(() => get(`images/${id}/caption`, { style: $("#style").value }));

async function showCaption() {
  const { caption, phrases } = await readCaption().catch((error) => {
    fill($("#caption"), h("small", { class: "faint" }, error.message));
    return {};
  });
  if (!caption) return;
  // The places count characters, where a string's own indexes count UTF-16 units.
  const text = (start, end) => [...caption].slice(start, end).join("");
  let done = 0;
  const parts = phrases.flatMap(({ start, end, objects }) => {
    const thing = page.scene.things.get(objects[0]);
    if (start < done || !thing) return [];
    const before = text(done, start);
    done = end;
    return [before, h("span", { "data-key": objects.join("\n"), style: { "--colour": thing.colour } }, text(start, end))];
  });
  fill($("#caption"), parts, text(done));
  $("img", picture).alt = caption;
}

async function showMatch(q) {
  const [match] = (await get("search", { q, image: id, min_score: 0 })).results;
  if (!match) return show($("#match"));
  const title = h("h3", {}, `${percent(match.score)} for “${q}”`);
  show($("#match"), title, h("p", {}, match.evidence.text), facts(match.evidence));
  deciding = match.evidence.objects;
  light();
}

async function load() {
  const [line, { corrections }] = await Promise.all([get(`images/${id}`), get(`images/${id}/corrections`)]);
  page.scene = readScene(line);
  $("#corrections").hidden = !corrections.length;
  fill($("#corrections ul"), corrections.toReversed().map((one) => correctionLine(one, reload)));
  showCaption();
  if (address.get("q")) showMatch(address.get("q"));
  return { line, corrections };
}

async function reload() {
  const { corrections } = await load();
  draw();
  choose(chosen);
  return corrections;
}

async function change(body) {
  if (isBusy) return;
  isBusy = true;
  const made = await correct(id, body).finally(() => (isBusy = false));
  const corrections = await reload();
  toast(`${corrections.find((one) => one.id === made).text}.`, () => undo(made).then(reload));
}

async function offerWords() {
  const words = await get("words");
  for (const name of ["things", "predicates"]) fill($(`#${name}`), words[name].map((value) => h("option", { value })));
}

async function start() {
  const { line } = await load();
  document.title = `${fileName(line.path)} · scenestore`;
  $("h1").textContent = fileName(line.path);
  picture.style.setProperty("--shape", line.width / line.height);
  Object.assign($("img", picture), { src: thumbnail(id), alt: fileName(line.path), onerror: () => picture.classList.add("missing") });
  $("#photo").hidden = false;
  page.least = Number($("#least").value);
  choose(location.hash ? id + decodeURIComponent(location.hash.slice(1)) : null);
  keepDrawn($("#graph"), draw);
  if (line.clip) showPlayer(line);
  showNeighbours();
  showDetails(line);
  showSimilar(id);
  $("#inspector").addEventListener("focusin", offerWords, { once: true });
}

for (const name of ["pointerover", "focusin"]) {
  $("#photo").addEventListener(name, (event) => light(event.target.closest("[data-key]")?.dataset.key));
}
$("#photo").onpointerleave = () => light();
$("#least").oninput = $("#inferred").onchange = () => {
  page.least = Number($("#least").value);
  draw();
  if (!chosen && !adding) choose(null);
};
$("#style").onchange = showCaption;
$("#ask").onsubmit = async (event) => {
  event.preventDefault();
  const answer = await ask($("#answer"), $("#ask input").value, id);
  deciding = answer?.evidence.objects ?? [];
  if (adding) return;
  choose(null);
};
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !page.scene) return;
  deciding = [];
  choose(null);
});
start().catch(fail);

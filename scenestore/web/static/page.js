const PAGE = 24;
const MOST = 1000;
const POLL_MS = 2000;

const $ = (selector, within = document) => within.querySelector(selector);
const question = new URLSearchParams(location.search).get("q")?.trim();
const cards = new Map();
let limit = PAGE;
let latestRequest = 0;

async function get(route, parameters = {}) {
  const reply = await fetch(`/api/${route}?${new URLSearchParams(parameters)}`).catch(() => {
    throw new Error("The server does not answer. Start it again with: scenestore serve");
  });
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.error);
  return body;
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function outline({ name, box: [x1, y1, x2, y2] }) {
  const box = element("div", { className: "box" });
  const percent = (share) => `${100 * share}%`;
  Object.assign(box.style, { left: percent(x1), top: percent(y1), width: percent(x2 - x1), height: percent(y2 - y1) });
  box.append(element("span", { textContent: name }));
  return box;
}

function card({ id, path, score, evidence, objects = [], copies = [] }) {
  const item = $("#card").content.firstElementChild.cloneNode(true);
  const name = path.split(/[\\/]/).pop();
  const picture = $(".picture", item);
  Object.assign($("img", item), { src: `/api/images/${id}/thumbnail`, alt: name });
  $("img", item).onerror = () => picture.replaceChildren("The photo's file is not available.");
  picture.append(...objects.filter((object) => object.box).map(outline));
  Object.assign($(".path", item), { textContent: name, title: path });
  if (evidence) {
    $(".score", item).textContent = score.toFixed(2);
    $(".reason", item).textContent = evidence.text + (copies.length ? ` Near copies: ${copies.length}.` : "");
    $(".reason", item).title = copies.join("\n");
    $("details", item).hidden = !evidence.facts.length;
    const facts = evidence.facts.map((fact) => `${fact.subject} → ${fact.relation} → ${fact.object}`);
    $("details ul", item).append(...facts.map((textContent) => element("li", { textContent })));
  }
  return item;
}

async function load() {
  const request = ++latestRequest;
  try {
    const body = question ? await get("search", { q: question, limit }) : await get("images", { limit });
    if (request !== latestRequest) return;
    const photos = body.results ?? body.images;
    // Cards that are there already stay, so that nothing flickers or folds up while photos arrive.
    const keys = photos.map((photo) => JSON.stringify(photo));
    keys.forEach((key, place) => cards.has(key) || cards.set(key, card(photos[place])));
    $("#photos").replaceChildren(...keys.map((key) => cards.get(key)));
    const count = photos.length === limit ? `The best ${limit} photos` : `${photos.length || "No"} photo${photos.length === 1 ? "" : "s"}`;
    $("#summary").textContent = question ? `${count}. Read as: ${body.reading}` : "";
    $("#cypher").hidden = !body.cypher;
    $("#cypher pre").textContent = body.cypher ?? "";
    $("#unsure").hidden = !body.cannot_tell?.length;
    $("#unsure ul").replaceChildren(...(body.cannot_tell ?? []).map(card));
    $("#more").hidden = photos.length < limit || limit === MOST;
  } catch (error) {
    $("#summary").textContent = error.message;
  }
}

function describe({ ingesting, error, photos, found, done, failed }) {
  if (error) return error;
  const failures = failed ? `, ${failed} failed (the terminal lists them)` : "";
  if (ingesting) return done ? `Ingesting: ${done} of ${Math.max(found, done)}${failures}` : "Getting the models ready…";
  return photos ? `${photos.toLocaleString()} photo${photos === 1 ? "" : "s"}${failures}` : "No photos yet. Run: scenestore ingest FOLDER";
}

async function follow(shown) {
  try {
    const activity = await get("activity");
    $("#activity").textContent = describe(activity);
    if (activity.photos !== shown) await load();
    shown = activity.photos;
  } catch (error) {
    $("#activity").textContent = error.message;
  }
  setTimeout(follow, POLL_MS, shown);
}

$("input").value = question ?? "";
$("#examples").hidden = Boolean(question);
$("#summary").textContent = question ? "Searching…" : "";
$("#more").onclick = () => {
  limit = Math.min(2 * limit, MOST);
  load();
};
follow();

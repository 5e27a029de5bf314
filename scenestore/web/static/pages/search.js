// The search page. Its address holds q, or like and by; and weaker.

import { ask } from "../parts/answer.js";
import { get } from "../parts/api.js";
import { addCards, card } from "../parts/cards.js";
import { verdicts } from "../parts/corrections.js";
import { $, $$, address, fill, h, icon, link } from "../parts/dom.js";
import { openExport } from "../parts/exporting.js";
import { feed } from "../parts/feed.js";
import { fail, onActivity } from "../parts/frame.js";
import { count } from "../parts/words.js";

const PAGE = 36;
const MOST_RESULTS = 1000;
const LIKELY = 0.5;
const WEAKEST = 0.01;
const QUESTION = /\?$|^(how|what|which|who|where|is|are|does|do)\s/i;

const q = address.get("q")?.trim();
const like = q ? null : address.get("like");
const chosen = q ? { q } : like && { like, by: address.get("by") };

async function find(offset, limit, min_score) {
  // What was dismissed has left the server's list, and moved the rest up.
  const dismissed = $$(".wrong[aria-pressed=true]").length;
  if (q) return get("search", { q, offset: Math.max(offset - dismissed, 0), limit, min_score });
  const most = Math.min(offset + limit, MOST_RESULTS);
  const found = await get(`images/${encodeURIComponent(like)}/similar`, { by: chosen.by, limit: most, min_score });
  return { ...found, results: found.results.slice(offset) };
}

function cardOf(photo) {
  const item = card(photo, q);
  if (q) item.append(verdicts(photo.id, q));
  return item;
}

function chip({ text, without }) {
  const remove = h("a", { href: link("/", { q: without }), "aria-label": `Search without: ${text}` }, icon("close"));
  return h("span", { class: "chip part" }, text, remove);
}

function showReading({ reading, chips, cypher, total, results, cannot_tell }) {
  $("#summary").textContent = total ? count(total, results.some((one) => one.moment) ? "result" : "photo") : "No photos";
  fill($("#reading"), chips.length ? chips.map(chip) : h("span", { class: "faint" }, reading)).title = `Read as: ${reading}`;
  Object.assign($("#cypher"), { hidden: !cypher, href: link("/console", { query: cypher }) });
  Object.assign($("#export"), { hidden: !total, onclick: () => openExport(chosen, total) });
  $("#no-match").hidden = total > 0 || cannot_tell.length > 0;
  $("#unsure").hidden = !cannot_tell.length;
  addCards(fill($("#unsure ul")), cannot_tell.map(cardOf));
}

const strong = feed({
  button: $("#more"),
  size: PAGE,
  async read(offset, limit) {
    if (!chosen) {
      const { images, total } = await get("images", { offset, limit });
      $("#summary").textContent = total ? "All photos" : "";
      return images;
    }
    const found = await find(offset, limit, LIKELY);
    if (!offset) showReading(found);
    return found.results;
  },
  add(photos) {
    addCards($("#photos"), photos.map(cardOf));
    if (!chosen || !strong.isDone || !$("#weaker").hidden) return;
    if (address.has("weaker")) showWeaker();
    else $("#show-weaker").hidden = false;
  },
});

const weaker = feed({
  button: $("#weaker .more"),
  size: PAGE,
  read: async (offset, limit) => (await find(strong.offset + offset, limit, WEAKEST)).results,
  add(photos) {
    addCards($("#weaker ul"), photos.filter((photo) => photo.score < LIKELY).map(cardOf));
    $("#weaker > p").textContent = $("#weaker .card") ? "Less likely than not, best first." : "No other photo comes close.";
  },
});

function showWeaker() {
  history.replaceState(history.state, "", link("/", { ...chosen, weaker: 1 }));
  $("#show-weaker").hidden = true;
  $("#weaker").hidden = false;
  return weaker.next();
}

/** The answer to a question, or the examples. */
async function showExtras() {
  if (chosen) return q && QUESTION.test(q) && ask($("#answer"), q);
  const { searches } = await get("examples");
  fill($("#examples"), searches.map((text) => h("a", { class: "chip", href: link("/", { q: text }) }, text)));
}

async function start() {
  document.title = q ? `${q} · scenestore` : "scenestore";
  showExtras();
  // Coming back from a photo returns to the same place in the list.
  const { shown = 0, scrolled } = history.state ?? {};
  await strong.next(Math.min(Math.max(shown, PAGE), MOST_RESULTS));
  if (scrolled) scrollTo(0, scrolled);
}

let stored;
onActivity(({ photos, ingesting, uploads }) => {
  $("#nothing-stored").hidden = photos > 0 || ingesting || uploads > 0;
  document.body.classList.toggle("without-photos", !$("#nothing-stored").hidden);
  // Photos that arrive join a short list, and leave a long one in peace.
  if (stored !== undefined && photos !== stored && strong.isDone && strong.offset < PAGE) {
    const before = strong.offset;
    strong.again()?.then(() => strong.offset !== before && showExtras());
  }
  stored = photos;
});

$("#show-weaker").onclick = () => showWeaker().then(() => $("#weaker h2").focus());
$("main").onclick = () => history.replaceState({ shown: strong.offset, scrolled: scrollY }, "");
$(".search input").onkeydown = (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  $(".card > a")?.focus();
};
start().catch((error) => {
  $("#summary").textContent = "";
  fail(error);
});

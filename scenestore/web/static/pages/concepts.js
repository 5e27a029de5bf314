// A concept with its facts and photos. Its address holds q, a word or an id.

import { get, latest } from "../parts/api.js";
import { addCards, card } from "../parts/cards.js";
import { $, address, fill, h, link } from "../parts/dom.js";
import { fail } from "../parts/frame.js";
import { count, percent, relationName } from "../parts/words.js";

const FIRST_FACTS = 6;
const MOST_FACTS = 1000;
// In the starter facts, so they lead somewhere in any store.
const STARTERS = ["dog", "ladder", "knife", "fire", "kitchen", "danger"];
const q = address.get("q")?.trim();
const suggest = latest((text) => get("concepts", { q: text, limit: 12 }));
const conceptLink = (word) => link("/concepts", { q: word });

function showChoices(title, choices) {
  $("#start").hidden = false;
  $("#start h2").textContent = title;
  fill($("#start p"), choices.map(([name, photos]) => h("a", { class: "chip", href: conceptLink(name) }, name, photos && h("small", {}, photos.toLocaleString("en")))));
}

function fact({ id, name, sources }) {
  const tags = Object.entries(sources).map(([source, weight]) => h("span", { class: "tag", title: `Weight ${percent(weight)}` }, source));
  const weight = h("span", { class: "score" }, percent(Math.max(...Object.values(sources))));
  return h("li", { class: "step" }, h("a", { href: conceptLink(id) }, name), tags, weight);
}

function group(concept, { relation, outgoing, total, others }) {
  const said = h("b", {}, relationName(relation));
  const list = h("ul", {}, others.map(fact));
  const more = total > FIRST_FACTS && h("button", { class: "quiet" }, `Show ${total > MOST_FACTS ? "the best 1,000 of" : "all"} ${total.toLocaleString("en")}`);
  if (more) {
    more.onclick = async () => {
      const { facts } = await get("concept", { q: concept.id, limit: MOST_FACTS });
      fill(list, facts.find((one) => one.relation === relation && one.outgoing === outgoing).others.map(fact));
      list.children[others.length]?.firstChild.focus();
      more.remove();
    };
  }
  return h("section", { class: "panel" }, h("h3", {}, outgoing ? [concept.name, " ", said, " …"] : ["… ", said, " ", concept.name]), list, more);
}

async function showConcept() {
  const concept = await get("concept", { q, limit: FIRST_FACTS });
  const total = concept.facts.reduce((sum, one) => sum + one.total, 0);
  document.title = `${concept.name} · scenestore`;
  $("h1").textContent = concept.name;
  fill($("#about"), h("code", {}, concept.id));
  $("#linked").hidden = $("#facts").hidden = false;
  $("#linked a").href = link("/", { q: concept.name });
  $("#linked > p").hidden = concept.photos.length > 0;
  addCards($("#linked ul"), concept.photos.map((photo) => card(photo)));
  $("#facts > p").textContent = total ? `${count(total, "fact")}, with source and plausibility.` : "The store has no facts about it.";
  fill($("#facts div"), concept.facts.map((facts) => group(concept, facts)));
}

async function showNearby(error) {
  fail(error);
  const { concepts } = await suggest(q.slice(0, Math.max(3, q.length - 2)));
  if (concepts.length) showChoices("Perhaps", concepts.map(({ name }) => [name]));
}

async function showStart() {
  const things = Object.entries((await get("examples")).things);
  showChoices(things.length ? "Most often in your photos" : "Start somewhere", things.length ? things : STARTERS.map((name) => [name]));
}

$(".search input").oninput = async ({ target }) => {
  const { concepts } = target.value.trim() ? await suggest(target.value) : { concepts: [] };
  fill($("#suggestions"), concepts.map(({ name }) => h("option", { value: name })));
};
if (q) showConcept().catch(showNearby);
else showStart().catch(fail);

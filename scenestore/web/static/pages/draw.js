// The draw page. Its address holds q or image; and seed and enrich.

import { get, post } from "../parts/api.js";
import { addCards, box, card } from "../parts/cards.js";
import { $, address, fill, h, link } from "../parts/dom.js";
import { fail } from "../parts/frame.js";
import { colour } from "../parts/words.js";

const ARRANGED = 12;

const q = address.get("q")?.trim();
const order = { ...(q ? { q } : { image: address.get("image") }), seed: address.get("seed"), enrich: address.get("enrich") };

function row(name, tag, note, style = {}) {
  const text = h("div", {}, h("b", {}, name), note && h("p", { class: "faint" }, note));
  return h("li", { class: "line", style }, h("span", { class: "dot" }), text, tag && h("span", { class: ["tag", tag[1]] }, tag[0]));
}

function showLayout({ layout, added, missing, without, unused }) {
  const names = layout.objects.map((thing) => thing.name);
  const reason = (name) => added.find((one) => one.name === name)?.reason;
  const ADDED = ["added", "inferred"];
  const things = layout.objects.map((thing, place) => {
    const style = { "--colour": colour(thing.name, names) };
    const isAdded = thing.origin === "inferred";
    const said = layout.relations.filter(([subject]) => subject === place).map(([, predicate, object]) => `${predicate} ${names[object]}`);
    const tag = isAdded ? ADDED : missing.includes(thing.name) && ["not in your photos", "warn"];
    const note = [...new Set(said), isAdded && reason(thing.name)].filter(Boolean).join("; ");
    return [
      box(thing.name, thing.box, { style, class: [isAdded && "added"] }),
      row([...thing.attributes, thing.name].join(" "), tag, note, style),
    ];
  });
  fill($("#picture .boxes"), things.map(([outline]) => outline));
  fill(
    $("#things"),
    things.map(([, item]) => item),
    layout.depicts.map(({ name, origin }) => (origin === "inferred" ? row(name, ADDED, reason(name)) : row(name, ["setting"]))),
    without.map((name) => row(name, ["left out"])),
    unused.map((word) => row(word, ["not drawn", "warn"], "no thing or place stands for this")),
  );
}

function sourceCard(source, { objects }) {
  const item = card({ id: source.id, path: source.path });
  const parts = [source.background && "background", ...source.objects.map((place) => objects[place].name)];
  $(".frame", item).after(h("p", { class: "reason" }, [...new Set(parts)].filter(Boolean).join(", ")));
  return item;
}

async function draw() {
  const drawn = await get("draw", order).finally(() => ($("#waiting").hidden = true));
  const { layout, picture, reading, sources } = drawn;
  document.title = `${q ?? "Draw"} · scenestore`;
  $("#picture").style.setProperty("--shape", layout.width / layout.height);
  Object.assign($("#picture img"), { src: picture, alt: `Generated picture of ${reading}` });
  $("#save").href = picture;
  $("#read-as").textContent = reading;
  showLayout(drawn);
  addCards($("#sources ul"), sources.map((source) => sourceCard(source, layout)));
  $("#sources").hidden = !sources.length;
  $("#drawing").hidden = false;
  if (!layout.objects.some((thing) => thing.origin !== "inferred")) return;
  const { results } = await post("arranged", { ...layout, id: order.image ?? "" }, { limit: ARRANGED });
  addCards($("#arranged ul"), results.map((match) => card(match)));
  $("#arranged > p").hidden = results.length > 0;
  $("#arranged").hidden = false;
}

async function showExamples() {
  const { searches } = await get("examples");
  const drawable = searches.filter((text) => /^an? /.test(text));
  fill($("#examples"), drawable.map((text) => h("a", { class: "chip", href: link("/draw", { q: text }) }, text)));
}

$("#another").href = link("/draw", { ...order, seed: Number(order.seed) + 1 });
$("#enrich").checked = order.enrich !== "false";
$("#enrich").onchange = ({ target }) => location.assign(link("/draw", { ...order, enrich: target.checked ? null : "false" }));
$("#show-layout").onchange = ({ target }) => ($("#picture .boxes").hidden = !target.checked);
(q || order.image ? draw() : showExamples()).catch(fail);

// A photo in a grid: its boxes, its reason, and its caption as alt text.

import { get, thumbnail } from "./api.js";
import { $, $$, arrows, h, link } from "./dom.js";
import { clock, count, fileName, percent } from "./words.js";

const FRAME_SHAPE = 4 / 3;
const CAPTIONS_A_CALL = 48;
// More names than this would hide the photo.
const MOST_NAMES = 3;
// About the share of a thumbnail that a name covers. A name that would cover another goes under its box.
const NAME_SIZE = [0.2, 0.1];

export function placeBox(element, [x1, y1, x2, y2]) {
  const parts = { left: x1, top: y1, width: x2 - x1, height: y2 - y1 };
  for (const [name, share] of Object.entries(parts)) element.style[name] = `${100 * share}%`;
  return element;
}

export function box(name, corners, attributes = {}) {
  const element = placeBox(h("div", attributes, h("span", {}, name)), corners);
  const [x1, y1, x2, y2] = corners;
  // The name goes above a box that it would cover, and to the left of one at the right edge.
  element.classList.add("box", ...(y1 > 0.2 && (y2 - y1 < 0.3 || x2 - x1 < 0.25) ? ["low"] : []), ...(x1 > 0.75 ? ["far"] : []));
  return element;
}

/** Fills the frame with the picture, as far as that keeps the boxes in view. */
function crop(picture, shape, boxes) {
  const ends = (axis) =>
    boxes.length ? [Math.min(...boxes.map((one) => one[axis])), Math.max(...boxes.map((one) => one[axis + 2]))] : [0.45, 0.45];
  const spans = [ends(0), ends(1)];
  const whole = [Math.min(1, shape / FRAME_SHAPE), Math.min(1, FRAME_SHAPE / shape)];
  const zoom = Math.min(1 / Math.min(...whole), ...spans.map(([from, to], axis) => 1 / (whole[axis] * (to - from))));
  const [[left, right], [top, bottom]] = spans.map(([from, to], axis) => {
    const size = whole[axis] * zoom;
    const start = size <= 1 ? (1 - size) / 2 : Math.min(0, Math.max(1 - size, 0.5 - (size * (from + to)) / 2));
    return [start, start + size];
  });
  placeBox(picture, [left, top, right, bottom]).classList.add("placed");
}

/** `search` is the text that found it, which the photo's page then explains. */
export function card({ id, path, score, evidence, objects = [], copies = [], moment }, search) {
  const boxed = objects.filter((thing) => thing.box);
  const names = boxed.map((thing) => thing.name);
  const isNamed = (place) => names.indexOf(names[place]) === place && new Set(names.slice(0, place)).size < MOST_NAMES;
  const image = h("img", { src: thumbnail(id), alt: fileName(path), loading: "lazy", "data-id": id });
  const isCrowded = ({ box: [x, y] }, place) =>
    boxed.slice(0, place).some(({ box: other }) => Math.abs(other[0] - x) < NAME_SIZE[0] && Math.abs(other[1] - y) < NAME_SIZE[1]);
  const outlines = boxed.map((thing, place) =>
    box(thing.name, thing.box, { class: [!isNamed(place) && "nameless", isCrowded(thing, place) && thing.box[3] < 0.92 && "under"] }),
  );
  const picture = h("div", { class: "picture" }, image, h("div", { "aria-hidden": "true" }, outlines));
  image.onload = () => crop(picture, image.naturalWidth / image.naturalHeight, boxed.map((thing) => thing.box));
  image.onerror = () => picture.classList.add("placed", "missing");
  const name = h(
    "p",
    { class: "name" },
    h("span", { class: "path", title: path }, fileName(path)),
    copies.length > 0 && h("span", { title: copies.join("\n") }, `+${count(copies.length, "copy", "copies")}`),
    evidence && h("span", { class: "score" }, percent(score)),
  );
  const reason = evidence && h("p", { class: "reason", title: evidence.text }, evidence.text);
  const href = link(`/photos/${id}`, { q: search, from: moment?.start });
  const when = moment && h("span", { class: "moment" }, [...new Set([moment.start, moment.end].map(clock))].join("–"));
  return h("li", { class: "card", "data-id": id }, h("a", { href }, h("div", { class: "frame" }, picture, when), reason, name));
}

/** Captions come after the photos, so that they never slow a search. Until then, the file's name stands in. */
export async function describe(images) {
  for (let start = 0; start < images.length; start += CAPTIONS_A_CALL) {
    const some = images.slice(start, start + CAPTIONS_A_CALL);
    const { captions } = await get("captions", { image: some.map((image) => image.dataset.id) }).catch(() => ({ captions: {} }));
    for (const image of some) image.alt = captions[image.dataset.id] || image.alt;
  }
}

export function addCards(list, cards) {
  list.append(...cards);
  describe(cards.map((one) => $("img", one)));
  arrows(list, ".card > a");
  // The photo's page steps through this list, and leads back here.
  list.onclick = () => {
    const links = $$(".card > a", list).map((one) => one.getAttribute("href"));
    if (!$("#photo")) sessionStorage.results = JSON.stringify({ from: location.pathname + location.search, links });
  };
  return list;
}

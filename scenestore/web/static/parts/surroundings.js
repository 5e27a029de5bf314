// What lies around a photo on its page: its date, place and files, its neighbours in the results, and photos like it.

import { get, latest } from "./api.js";
import { addCards, card } from "./cards.js";
import { $, fill, h, isPlain, link, show, tabs } from "./dom.js";

const SIMILAR = 12;
// Well under "likely", since the nearest photos are worth a look even when none is close.
const LEAST_LIKENESS = 0.01;

export async function showDetails(line) {
  const { files, town } = await get(`images/${line.id}/whereabouts`);
  const search = (q, text) => h("a", { href: link("/", { q }) }, text);
  // The camera's own clock, which has no time zone.
  const taken = line.taken_at && new Date(`${line.taken_at.slice(0, 19)}Z`).toLocaleString([], { dateStyle: "long", timeStyle: "short", timeZone: "UTC" });
  const position = line.latitude != null && line.longitude != null && `${line.latitude.toFixed(4)}, ${line.longitude.toFixed(4)}`;
  const rows = {
    Taken: [taken && search(`on ${line.taken_at.slice(0, 10)}`, taken)],
    Place: [line.place, town && search(`near ${town}`, `Near ${town}`), position],
    Described: [line.caption],
    Keywords: [line.keywords?.flatMap((word, place) => [place ? ", " : "", search(`keyword:"${word}"`, word)])],
    Size: [`${line.width} × ${line.height}`],
    [files.length > 1 ? "Copies" : "File"]: files.length
      ? files.map((file) => [file.path, " ", file.offline && h("span", { class: "tag warn" }, "offline")])
      : ["Imported without its photo"],
  };
  const given = Object.entries(rows).map(([name, values]) => [name, values.filter(Boolean)]);
  fill($("#details"), given.map(([name, values]) => values.length > 0 && [h("dt", {}, name), values.map((value) => h("dd", {}, value))]));
}

export function showSimilar(id) {
  const read = latest((by) => get(`images/${id}/similar`, { by, limit: SIMILAR, min_score: LEAST_LIKENESS }));
  const choose = tabs($("#similar .tabs"), async (by) => {
    const { results, error } = await read(by).catch((error) => ({ results: [], error }));
    $("#similar a.button").href = link("/", { like: id, by });
    show($("#similar > p"), error?.message ?? (!results.length && "No other photo is like it."));
    addCards(fill($("#similar ul")), results.map((photo) => card({ id: photo.id, path: photo.path, moment: photo.moment })));
  });
  choose("look");
}

export function showNeighbours() {
  const { from = "/", links = [] } = JSON.parse(sessionStorage.results ?? "{}");
  const place = links.indexOf(location.pathname + location.search);
  if (place < 0) return;
  $("#back").href = from;
  // Going back keeps the list's place. The neighbours replace this page in the history, so the list is one step away.
  $("#back").onclick = (event) => {
    if (!isPlain(event) || history.length < 2) return;
    event.preventDefault();
    history.back();
  };
  for (const [name, key, href] of [["previous", "ArrowLeft", links[place - 1]], ["next", "ArrowRight", links[place + 1]]]) {
    if (!href) continue;
    const go = (event) => {
      if (!isPlain(event)) return;
      event.preventDefault();
      location.replace(href);
    };
    Object.assign($(`#${name}`), { hidden: false, href, onclick: go });
    addEventListener("keydown", (event) => event.key === key && event.target.matches("body, .title a") && go(event));
  }
}

// A scene line as things and edges with keys, and the part of it that is worth drawing.

import { colour } from "./words.js";

const MOST_NODES = 24;
// A relation's score includes the chances of both its ends, so it is drawn from a lower one than they are.
const RELATION_SHARE = 0.5;
const ACTION_WORTH = 2;
// These rules only say an edge backwards.
const MIRRORS = ["inverse", "symmetric"];
const MOST_CONCEPTS = 4;
const TELLING = ["equipped for", "can cause", "used for", "can"];

const conceptName = (id) => (id.startsWith("/c/") ? id.split("/")[3] : id).replaceAll("_", " ");

export function readScene(line) {
  const things = new Map();
  const names = line.objects.map((thing) => thing.name);
  line.objects.forEach((thing, place) => {
    const number = names.slice(0, place).filter((name) => name === thing.name).length + 1;
    const label = number > 1 && thing.box ? `${thing.name} ${number}` : thing.name;
    things.set(thing.id, { ...thing, key: thing.id, label, colour: colour(thing.name, names), inferred: thing.origin === "inferred" });
  });
  const stated = line.relations.map(([from, name, to, score]) => {
    const [start, end] = [line.objects[from].id, line.objects[to].id];
    return { key: `${start}/${name}/${end.slice(line.id.length + 1)}`, start, name, end, score };
  });
  const inferred = line.inferred
    .filter((edge) => edge.relation !== "means")
    .map(({ subject, relation, object, ...rest }) => ({ ...rest, start: subject, name: relation, end: object, inferred: true }));
  const edges = new Map([...stated, ...inferred].map((edge) => [edge.key, edge]));
  const nameOf = (id) => things.get(id)?.label ?? (id === line.id ? "the photo" : conceptName(id));
  return { id: line.id, depicts: line.depicts, things, edges, nameOf };
}

/** The likeliest things; between each pair, the best stated and the best inferred edge; and a little common sense. */
export function drawable(scene, least, withInferred) {
  const fits = (part) => withInferred || !part.inferred;
  const likely = [...scene.things.values()].filter((thing) => thing.score >= least && fits(thing));
  const things = likely.sort((one, other) => other.score - one.score).slice(0, MOST_NODES);
  const nodes = things.map(({ key, label, colour, box, inferred }) => {
    const home = box && [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    return { key, name: label, colour: !inferred && colour, home, inferred };
  });
  const shown = new Set(things.map((thing) => thing.key));
  const taken = new Set();
  const isFirst = (...marks) => marks.every((mark) => !taken.has(mark)) && marks.every((mark) => taken.add(mark));
  const candidates = [...scene.edges.values()].filter((edge) => fits(edge) && shown.has(edge.start));
  const pair = (edge) => [edge.start, edge.end].sort().join();
  // "Riding" says more than the "on" that comes with it.
  const worth = (edge) => edge.score * (/ing\b/.test(edge.name) ? ACTION_WORTH : 1);
  const edges = candidates
    .filter((edge) => shown.has(edge.end) && edge.start !== edge.end && !MIRRORS.includes(edge.rule))
    .sort((one, other) => worth(other) - worth(one))
    .filter((edge) => edge.score >= least * (edge.inferred ? 1 : RELATION_SHARE) && isFirst(pair(edge) + edge.inferred))
    .map((edge) => ({ ...edge, weak: edge.score < least }));
  const sense = TELLING.flatMap((name) => candidates.filter((edge) => edge.name === name && edge.score >= least))
    .filter((edge) => scene.things.get(edge.start).box && !scene.things.has(edge.end))
    .filter((edge) => isFirst(scene.things.get(edge.start).name, edge.end))
    .slice(0, MOST_CONCEPTS);
  nodes.push(...sense.map((edge) => ({ key: edge.end, name: scene.nameOf(edge.end), inferred: true })));
  return { nodes, edges: [...edges, ...sense], omitted: likely.length - things.length };
}

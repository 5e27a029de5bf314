// Draws a graph whose nodes can be dragged, and whose nodes and edges can be chosen by pointer or by keyboard.

import { $$, arrows, fill, svg } from "./dom.js";
import { arrange, confine, reach } from "./layout.js";
import { shorten } from "./words.js";

const LONGEST_LABEL = 24;
const LEAST_HEIGHT = 260;
// The drawing's area, for each unit of area of its nodes and labels.
const ROOM = 6;
const MARGIN = 26;
const ARROW = 6;
const DRAG_PIXELS = 4;
const ruler = document.createElement("canvas").getContext("2d");

function body(part, font, padding, height) {
  const text = shorten(part.name, LONGEST_LABEL);
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return { ...part, text, width: ruler.measureText(text).width + padding, height };
}

function shape(kind, part, label) {
  const { width, height, colour } = part;
  return svg(
    "g",
    { class: [kind, part.inferred && "inferred"], "data-key": part.key, role: "button", tabindex: -1, "aria-label": label, style: { "--colour": colour ?? "" } },
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: height / 2 }),
    colour && svg("circle", { cx: 13 - width / 2, r: 4 }),
    svg("text", { x: colour ? 6 : 0 }, part.text),
  );
}

/** The curve from border to border through an edge's label, and its arrowhead. */
function course({ from, to, x, y }) {
  const [cx, cy] = [2 * x - (from.x + to.x) / 2, 2 * y - (from.y + to.y) / 2];
  const [start, end] = [from, to].map((node) => {
    const angle = Math.atan2(cy - node.y, cx - node.x);
    const out = reach(node, Math.cos(angle), Math.sin(angle)) + 1;
    return { x: node.x + out * Math.cos(angle), y: node.y + out * Math.sin(angle) };
  });
  const control = { x: 2 * x - (start.x + end.x) / 2, y: 2 * y - (start.y + end.y) / 2 };
  const back = Math.atan2((control.y + y) / 2 - end.y, (control.x + x) / 2 - end.x);
  const barb = (turn) => `${end.x + ARROW * Math.cos(back + turn)} ${end.y + ARROW * Math.sin(back + turn)}`;
  return [`M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`, `M${barb(0.5)}L${end.x} ${end.y}L${barb(-0.5)}`];
}

/**
 * Nodes have a `key` and a `name`, and may have a `colour` and a `home`. Edges have a `key`, a `name`, and the keys
 * `start` and `end`. Both may be `inferred`. Each drawn part has its key in `data-key`.
 */
export function drawGraph(place, graph, onChoose = () => {}) {
  const nodes = new Map(graph.nodes.map((node) => [node.key, body(node, "500 13px", node.colour ? 34 : 22, 26)]));
  const labels = graph.edges.map((edge) => ({ ...body(edge, "11.5px", 8, 16), from: nodes.get(edge.start), to: nodes.get(edge.end) }));
  const bodies = [...nodes.values(), ...labels];
  const width = place.clientWidth;
  const room = Math.max(LEAST_HEIGHT, (ROOM * bodies.reduce((sum, one) => sum + one.width * one.height, 0)) / width);
  arrange([...nodes.values()], labels, width, room);
  const top = Math.min(...bodies.map((one) => one.y)) - MARGIN;
  const height = Math.max(...bodies.map((one) => one.y)) + MARGIN - top;
  for (const one of bodies) one.y -= top;

  for (const node of nodes.values()) node.element = shape("node", node, node.name);
  for (const label of labels) {
    label.element = shape("edge", label, `${label.from.name} ${label.name} ${label.to.name}${label.inferred ? ", inferred" : ""}`);
    const paths = ["curve", "head", "reach"].map((name) => svg("path", { class: name }));
    label.wire = svg("g", { class: ["wire", label.inferred && "inferred", label.weak && "weak"], "data-key": label.key }, paths);
    label.wire.onclick = () => onChoose(label.key);
  }
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Graph. The arrow keys move through it." });
  fill(drawing, labels.map((label) => label.wire), labels.map((label) => label.element), [...nodes.values()].map((node) => node.element));

  function redraw() {
    for (const { element, x, y } of bodies) element.setAttribute("transform", `translate(${x} ${y})`);
    for (const label of labels) {
      const [curve, head] = course(label);
      [curve, head, curve].forEach((path, index) => label.wire.children[index].setAttribute("d", path));
    }
  }

  function shift(part, dx, dy) {
    const share = (one) => (one === part ? 1 : ((one.from === part) + (one.to === part)) / 2);
    for (const one of bodies) confine(Object.assign(one, { x: one.x + share(one) * dx, y: one.y + share(one) * dy }), width, height);
    redraw();
  }

  for (const part of bodies) {
    const { element } = part;
    let travelled = 0;
    element.onpointerdown = (event) => {
      travelled = 0;
      element.setPointerCapture(event.pointerId);
    };
    element.onpointermove = (event) => {
      if (!element.hasPointerCapture(event.pointerId)) return;
      travelled += Math.hypot(event.movementX, event.movementY);
      shift(part, event.movementX, event.movementY);
    };
    element.onclick = () => travelled < DRAG_PIXELS && onChoose(part.key);
    element.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onChoose(part.key);
    };
  }
  // The whole drawing is one stop of the Tab key.
  const enterAt = (element) => $$("[role=button]", drawing).forEach((one) => (one.tabIndex = one === element ? 0 : -1));
  enterAt(bodies[0]?.element);
  place.onkeyup = (event) => enterAt(event.target);
  arrows(place, "[role=button]");
  redraw();
  fill(place, drawing);
}

/** Calls `draw` once the font that it measures with is there, and whenever the place gets another width. */
export async function keepDrawn(place, draw) {
  let width = 0;
  await document.fonts.ready;
  new ResizeObserver(() => {
    if (place.clientWidth && place.clientWidth !== width) requestAnimationFrame(draw);
    width = place.clientWidth;
  }).observe(place);
}

// Places a graph's nodes, and its edges' labels, so that none covers another. The same graph always looks the same.
// A label is a body of its own on springs to both ends, which also parts the edges that join the same nodes.
// The numbers were chosen by eye, on scenes of 3 to 30 objects.

const STEPS = 200;
const SETTLING_STEPS = 40;
const GAP = 7;
const FREE_WIRE = 26;
const SPRING = 0.12;
const REPULSION = 190;
const REPULSION_REACH = 170;
const HOMING = 0.012;
const STRAIGHTENING = 0.16;
// A small graph is laid out from several starts, and the clearest is kept.
const MOST_TRIES = 8;
const PAIRS_TO_SPEND = 5000;
const LONG_WIRE = 300;
const GOLDEN_ANGLE = 2.39996;

/** How far a body's border is from its centre in a direction. */
export const reach = (body, dx, dy) => Math.min(body.width / 2 / Math.abs(dx || 1e-9), body.height / 2 / Math.abs(dy || 1e-9));

function pairs(list, act) {
  for (let one = 0; one < list.length; one++) for (let other = 0; other < one; other++) act(list[other], list[one]);
}

function move(body, dx, dy) {
  body.x += dx;
  body.y += dy;
}

function between(one, other) {
  const length = Math.hypot(other.x - one.x, other.y - one.y) || 1e-3;
  return [(other.x - one.x) / length, (other.y - one.y) / length, length];
}

function pull(node, label, heat) {
  const [dx, dy, length] = between(node, label);
  const force = SPRING * heat * (length - reach(node, dx, dy) - reach(label, dx, dy) - FREE_WIRE);
  move(node, force * dx, force * dy);
  move(label, -force * dx, -force * dy);
}

function repel(one, other, heat) {
  if (Math.abs(other.x - one.x) > REPULSION_REACH || Math.abs(other.y - one.y) > REPULSION_REACH) return;
  const [dx, dy, length] = between(one, other);
  const force = (heat * REPULSION * Math.max(0, 1 - length / REPULSION_REACH)) / Math.max(length, 30);
  move(one, -force * dx, -force * dy);
  move(other, force * dx, force * dy);
}

function separate(one, other) {
  const [dx, dy] = [other.x - one.x, other.y - one.y];
  const across = (one.width + other.width) / 2 + GAP - Math.abs(dx);
  const down = (one.height + other.height) / 2 + GAP - Math.abs(dy);
  if (across <= 0 || down <= 0) return;
  const push = across < down / 2 ? [(across / 2) * (Math.sign(dx) || 1), 0] : [0, (down / 2) * (Math.sign(dy) || 1)];
  move(one, -push[0], -push[1]);
  move(other, ...push);
}

export function confine(body, width, height) {
  body.x = Math.min(Math.max(body.x, body.width / 2 + 2), width - body.width / 2 - 2);
  body.y = Math.min(Math.max(body.y, body.height / 2 + 2), height - body.height / 2 - 2);
}

/** Counts the wires that cross each other or pass under a body, and adds a little for their length. */
function tangle(nodes, labels) {
  const wires = labels.flatMap((label) => [[label.from, label], [label, label.to]]);
  const turn = (a, b, c) => Math.sign((b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x));
  const cross = ([a, b], [c, d]) => turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0;
  const middles = [...nodes, ...labels].map((body) => [body, [-1, 1].map((side) => ({ x: body.x + (side * body.width) / 2, y: body.y }))]);
  const costs = wires.map(
    (wire) =>
      wires.filter((other) => cross(wire, other)).length / 2 +
      middles.filter(([body, middle]) => !wire.includes(body) && cross(wire, middle)).length +
      between(...wire)[2] / LONG_WIRE,
  );
  return costs.reduce((sum, cost) => sum + cost, 0);
}

/** Gives each body an x and a y. A node's `home`, in 0..1, is where it would rather be. A label has `from` and `to`. */
export function arrange(nodes, labels, width, height) {
  const bodies = [...nodes, ...labels];
  const length = Math.min(Math.ceil(PAIRS_TO_SPEND / bodies.length ** 2), MOST_TRIES);
  const tries = Array.from({ length }, (_, twist) => {
    settle(nodes, labels, width, height, twist);
    return [tangle(nodes, labels), bodies.map(({ x, y }) => ({ x, y }))];
  });
  tries.sort((one, other) => one[0] - other[0])[0][1].forEach((place, index) => Object.assign(bodies[index], place));
}

function settle(nodes, labels, width, height, twist) {
  const angle = (place) => place * (GOLDEN_ANGLE + twist);
  const spiral = (place, radius) => [radius * Math.cos(angle(place)), radius * Math.sin(angle(place))];
  // The more edges a node has, the nearer to the middle it keeps, where there is room around it.
  const homes = new Map(
    nodes.map((node) => {
      const spread = 0.9 / (1 + labels.filter(({ from, to }) => from === node || to === node).length / 2);
      return [node, [width, height].map((side, axis) => side * (0.5 + spread * ((node.home?.[axis] ?? 0.5) - 0.5)))];
    }),
  );
  nodes.forEach((node, place) => {
    const parent = !node.home && labels.find(({ from, to }) => to === node && nodes.indexOf(from) < place)?.from;
    [node.x, node.y] = parent ? [parent.x, parent.y] : homes.get(node);
    move(node, ...spiral(place, node.home ? 4 + 12 * twist : parent ? 60 : 30 * Math.sqrt(place)));
  });
  labels.forEach((label, place) => {
    Object.assign(label, { x: (label.from.x + label.to.x) / 2, y: (label.from.y + label.to.y) / 2 });
    move(label, ...spiral(place, 3));
  });
  const bodies = [...nodes, ...labels];
  for (let step = 0; step < STEPS + SETTLING_STEPS; step++) {
    const heat = Math.max(0, 1 - step / STEPS);
    for (const label of labels) {
      const { from, to } = label;
      pull(from, label, heat);
      pull(to, label, heat);
      const bend = [(from.x + to.x) / 2 - label.x, (from.y + to.y) / 2 - label.y].map((part) => part * STRAIGHTENING * heat);
      move(label, ...bend);
      for (const end of [from, to]) move(end, -bend[0] / 2, -bend[1] / 2);
    }
    pairs(bodies, (one, other) => repel(one, other, one.from || other.from ? heat / 3 : heat));
    for (const node of nodes) {
      const [x, y] = homes.get(node);
      const force = HOMING * heat * (node.home ? 1 : 0.3);
      move(node, force * (x - node.x), force * (y - node.y));
    }
    // At first bodies pass through each other, so that edges can untangle.
    if (step > STEPS / 3) pairs(bodies, separate);
    for (const body of bodies) confine(body, width, height);
  }
}

// Builds elements. Strings only ever become text, so nothing from the store is read as HTML.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const address = new URLSearchParams(location.search);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    // The content security policy forbids the style attribute, but not its properties.
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (name === "class") element.classList.add(...present([value]).flatMap((names) => names.split(" ")));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const h = (tag, attributes = {}, ...children) => dress(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `/static/icons.svg#${name}` }));

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** Shows an element with these children, or hides it if there are none. */
export function show(element, ...children) {
  element.hidden = !fill(element, children).childNodes.length;
}

/** A path with a query. A list is a repeated parameter, and what is empty is left out. */
export function link(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const query = `${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
  return query ? `${path}?${query}` : path;
}

/** Makes a group of buttons choose one value, and returns the function that chooses. */
export function tabs(group, onChoose) {
  const choose = (value) => {
    $$("button", group).forEach((button) => button.setAttribute("aria-pressed", button.value === value));
    onChoose(value);
  };
  $$("button", group).forEach((button) => (button.onclick = () => choose(button.value)));
  return choose;
}

export const isTyping = (event) => event.target.matches("input, textarea, select");
export const isPlain = (event) => !(event.ctrlKey || event.metaKey || event.altKey);

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// Keeps the arrows in their row or column while it has more.
const SIDEWAYS_COST = 3;

/** Lets the arrow keys move to the nearest element in their direction. */
export function arrows(within, selector) {
  const corner = (element) => element.getBoundingClientRect();
  within.onkeydown = (event) => {
    if (!DIRECTIONS[event.key] || !isPlain(event) || !event.target.matches(selector)) return;
    const [across, down] = DIRECTIONS[event.key];
    const from = corner(event.target);
    const costs = $$(selector, within).flatMap((element) => {
      const { x, y } = corner(element);
      const ahead = (x - from.x) * across + (y - from.y) * down;
      const aside = Math.abs((x - from.x) * down + (y - from.y) * across);
      return ahead > 1 ? [[ahead + SIDEWAYS_COST * aside, element]] : [];
    });
    event.preventDefault();
    costs.sort((one, other) => one[0] - other[0])[0]?.[1].focus();
  };
}

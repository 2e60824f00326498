// Numbers and times as people read them, and elements whose contents stay text.

export const byId = (id) => document.getElementById(id);

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const element = (tag, properties, ...children) =>
  fill(document.createElement(tag), properties, children);

export const shape = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const quiet = (text) => element("p", { class: "quiet" }, text);

export function swatch(kind, colour = "") {
  const node = element("i", { class: kind });
  node.style.backgroundColor = colour;
  return node;
}

export function table(titles, rows) {
  const row = ([first, ...rest], tag) =>
    element("tr", {}, element("th", {}, first), rest.map((cell) => element(tag, {}, cell)));
  const head = element("thead", {}, row(titles, "th"));
  return element("table", {}, head, element("tbody", {}, rows.map((cells) => row(cells, "td"))));
}

/** Leaves what has not changed alone, so that an open list or a finger on a link is not upset. */
export function show(parent, ...children) {
  const nodes = children.flat().filter(Boolean);
  const old = parent.children;
  if (old.length === nodes.length && nodes.every((node, n) => node.isEqualNode(old[n]))) return;
  parent.replaceChildren(...nodes);
}

export function offer(select, options, chosen = select.value) {
  show(select, options.map(([value, text]) => element("option", { value }, text)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
}

const wholes = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const smalls = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
export const figure = (value) => (Math.abs(value) >= 100 ? wholes : smalls).format(value + 0);
export const measure = (value, unit, factor = 1) =>
  value === null ? "–" : `${figure(value * factor)}\u00a0${unit}`;
export const length = (m) => (m < 1000 ? measure(m, "m") : measure(m / 1000, "km"));
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

function timeFormat(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (timeS) => format.format(timeS * 1000);
}
const HOURS = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { day: "numeric", month: "short" };
export const timeOfDay = timeFormat(HOURS);
export const exactTime = timeFormat({ ...HOURS, second: "2-digit" });
export const day = timeFormat({ ...DAY, year: "numeric" });
export const moment = timeFormat({ ...DAY, ...HOURS });

/** To 1, 2 or 5 times a power of ten. */
export function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([5, 2].find((step) => step * power <= value) ?? 1);
}

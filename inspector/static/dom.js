// Building elements, and the state kept in the page's link. Strings only ever become text nodes,
// so a file's name or metadata cannot become markup.

const SVG_TAGS = new Set(["svg", "path"]);

/** h("button.icon", {title, onclick}, child, ...). Attributes and children that are null or false are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const name of classes) element.classList.add(name);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const GLYPHS = {
  play: "M5 3l8 5-8 5z",
  pause: "M4.5 3.5h1.5v9H4.5zM10 3.5h1.5v9H10z",
  start: "M4 3.5v9M12 4l-5.5 4 5.5 4z",
  end: "M12 3.5v9M4 4l5.5 4L4 12z",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  flag: "M3.5 14V2.5h9L10.5 6l2 3.5h-9",
  link: "M6.5 9.5l3-3M7 4.5l1.2-1.2a3 3 0 014.5 4.5L11.5 9M9 11.5l-1.2 1.2a3 3 0 01-4.5-4.5L4.5 7",
  download: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  rising: "M8 13V3M4 7l4-4 4 4",
  falling: "M8 3v10M4 9l4 4 4-4",
};

export const glyph = (name) => h("svg.glyph", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: GLYPHS[name] }));

export const iconButton = (name, label, onclick, attributes) =>
  h("button.icon", { title: label, "aria-label": label, onclick, ...attributes }, glyph(name));

export const swatch = (color) => h("i.swatch", { style: { background: color } });

export const spaced = (name) => name.replaceAll("_", " ");

export const whole = (count) => count.toLocaleString("en");

export const asText = (value) => (value == null ? "–" : typeof value === "object" ? JSON.stringify(value) : String(value));

export const measured = (value, { digits, unit }) =>
  value == null ? "–" : `${value.toFixed(digits).replace("-", "−")} ${unit}`.trim();

/** Whether a key press is meant for the browser or for the control that has the focus. */
export const isForOthers = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("input, select");

export const linkState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const toQuery = (state) =>
  new URLSearchParams(Object.entries(state).filter(([, value]) => value != null && value !== "")).toString();

/** Changes the link without adding to the history. */
export function setLinkState(changes) {
  history.replaceState(null, "", `#${toQuery({ ...linkState(), ...changes })}`);
}

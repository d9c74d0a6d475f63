// Elements are built from text nodes and attributes, never from markup, so that names stay text.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("picture").namespaceURI, tag), attributes, children);

const glyph = (mark) =>
  svg("svg", { class: `glyph ${mark}`, "aria-hidden": true }, svg("use", { href: `#mark-${mark}` }));

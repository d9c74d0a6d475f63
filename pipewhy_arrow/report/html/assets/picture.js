// Draws the folded graph, and moves the focus around it.

const CHANGED = new Set(["entry", "possible", "downstream"]);
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.25;
const PAN_STEP = 80;
const TEXT_LEFT = 31;
const TEXT_WIDTH = BOX.width - TEXT_LEFT - 6;

// Long names tend to differ at their ends, so the middle is what gives way.
function shortened(text, fits) {
  const letters = [...text];
  for (let kept = Math.min(letters.length, 40); ; kept--) {
    const cut = `${letters.slice(0, kept >> 1).join("")}…${letters.slice(-((kept + 1) >> 1)).join("")}`;
    const shown = kept === letters.length ? text : cut;
    if (kept <= 2 || fits(shown)) return shown;
  }
}

// One line or two. The break is after a separator, unless that would lose some of the name.
function wrapped(text, fits) {
  if (fits(text)) return [text];
  const letters = [...text];
  const halves = (at) => [letters.slice(0, at).join(""), letters.slice(at).join("")];
  let most = 1;
  while (fits(halves(most + 1)[0])) most++;
  const separator = letters.slice(0, most).findLastIndex((letter) => "_.- ".includes(letter)) + 1;
  const [first, rest] = halves(fits(halves(separator)[1]) ? separator : most);
  return [first, shortened(rest, fits)];
}

// An edge that runs against the flow is drawn lower, so that it cannot hide its opposite.
function edgePath(route, backwards) {
  const half = BOX.width / 2;
  if (route.length === 1) return `M${route[0].x + half - 44} ${route[0].y - BOX.height / 2}c-6-24 34-24 28 0`;
  const [points, side, drop] = backwards ? [[...route].reverse(), -half, 14] : [route, half, 0];
  const steps = points.slice(1).map((to, at) => {
    const [middle, y] = [(points[at].x + to.x) / 2, to.y + drop];
    const onward = at + 2 < points.length ? `H${to.x + side}` : "";
    return `C${middle} ${points[at].y + drop} ${middle - side / 12} ${y} ${to.x - side * 1.02} ${y}${onward}`;
  });
  return `M${points[0].x + side} ${points[0].y + drop}${steps.join("")}`;
}

class Picture {
  constructor(folding, marks, activate) {
    Object.assign(this, { folding, marks, activate, scene: byId("scene") });
    this.camera = new Camera(byId("picture"), this.scene);
    this.ruler = html("canvas").getContext("2d");
    this.family = getComputedStyle(document.body).fontFamily;
  }

  fits(text, size, weight = 600) {
    this.ruler.font = `${weight} ${size}px ${this.family}`;
    return this.ruler.measureText(text).width <= TEXT_WIDTH;
  }

  texts(label, caption) {
    const long = !this.fits(label, 14);
    const lines = long ? wrapped(label, (text) => this.fits(text, 13)) : [label];
    const heights = lines.length > 1 ? [15, 29, 43] : [21, 37];
    const text = (kind, words, at) => svg("text", { class: kind, x: TEXT_LEFT, y: heights[at] }, words);
    const last = text("caption", caption, lines.length);
    if (!this.fits(caption, 13, 400)) filled(last, { textLength: TEXT_WIDTH, lengthAdjust: "spacingAndGlyphs" }, []);
    return [...lines.map((line, at) => text(long ? "long" : "", line, at)), last];
  }

  draw() {
    const { units, unitOf, links } = this.folding.view();
    const { centres, routes } = layout(units.length, links);
    Object.assign(this, { units, unitOf, links });
    this.paths = links.map(([from, to], at) => {
      const ends = [units[from].mark, units[to].mark];
      const kind = ends.every((mark) => CHANGED.has(mark)) ? "carries" : QUIET.has(ends[0]) ? "quiet" : "";
      return svg("path", { class: `edge ${kind}`, d: edgePath(routes[at], centres[from].x > centres[to].x) });
    });
    units.forEach((unit, at) => {
      Object.assign(unit, { x: centres[at].x, y: centres[at].y });
      unit.element = this.box(unit);
    });
    // The edges that carry a change are drawn last, over the others.
    const weight = (path) => Number(path.classList.contains("carries"));
    const edges = svg("g", { "aria-hidden": true }, ...[...this.paths].sort((a, b) => weight(a) - weight(b)));
    this.scene.replaceChildren(edges, ...units.map((unit) => unit.element));
    if (units.length) this.tabTo(units[0]);
  }

  box(unit) {
    const folded = unit.members.length > 1;
    const { name, label, caption } = folded
      ? { label: `+ ${grouped(unit.members.length)} datasets`, caption: this.marks[unit.mark][0] }
      : this.folding.nodes[unit.members[0]];
    const rect = (kind, shift, grow = 0) =>
      svg("rect", { class: kind, x: shift, y: shift, width: BOX.width + grow, height: BOX.height + grow, rx: 8 + grow / 2 });
    const element = svg(
      "g",
      {
        class: `node ${unit.mark}${folded ? " group" : ""}`,
        transform: `translate(${unit.x - BOX.width / 2} ${unit.y - BOX.height / 2})`,
        role: "button",
        tabindex: -1,
        "aria-label": `${label}: ${caption}`,
        ...(folded && { "aria-expanded": false }),
      },
      svg("title", {}, name ?? "Open this group"),
      ...(folded ? [rect("box", 7), rect("box", 3.5)] : []),
      rect("box", 0),
      rect("ring", -5, 10),
      svg("use", { class: "glyph", href: `#mark-${unit.mark}`, x: 10, y: 17, width: 14, height: 14 }),
      ...this.texts(label, caption),
    );
    element.addEventListener("click", () => this.activate(unit));
    element.addEventListener("keydown", (event) => this.key(event, unit));
    return element;
  }

  key(event, unit) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow && event.shiftKey) this.camera.pan(-arrow[0] * PAN_STEP, -arrow[1] * PAN_STEP);
    else if (arrow) this.focus(this.towards(unit, arrow) ?? unit);
    else if (event.key === "Enter" || event.key === " ") this.activate(unit);
    else if (event.key === "+" || event.key === "=") this.camera.zoom(ZOOM_STEP);
    else if (event.key === "-") this.camera.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") this.camera.fit();
    else return;
    event.preventDefault();
  }

  // Up and down stay in a column, and left and right go to the next one, so every unit can be reached.
  towards(from, [dx, dy]) {
    const ahead = this.units.filter(({ x, y }) => (dx ? (x - from.x) * dx > 0 : x === from.x && (y - from.y) * dy > 0));
    const nearer = (axis) => (a, b) => Math.abs(a[axis] - from[axis]) - Math.abs(b[axis] - from[axis]);
    return ahead.sort(nearer("y")).sort(nearer("x"))[0];
  }

  // The whole picture is one stop of the Tab key.
  tabTo(unit) {
    this.current = unit;
    for (const each of this.units) each.element.setAttribute("tabindex", each === unit ? 0 : -1);
  }

  focus(unit) {
    this.tabTo(unit);
    this.camera.include(unit);
    unit.element.focus({ preventScroll: true });
    const { top, bottom } = unit.element.getBoundingClientRect();
    if (top >= 0 && bottom <= innerHeight) return;
    // The frame first, so that the panel beside it comes into the window too.
    for (const each of [this.camera.frame, unit.element]) each.scrollIntoView({ block: "nearest" });
  }

  holding(node) {
    return this.units[this.unitOf[node]];
  }

  select(node) {
    const chosen = this.unitOf[node];
    this.units.forEach((unit, at) => unit.element.setAttribute("aria-current", at === chosen));
    this.paths.forEach((path, at) => path.classList.toggle("near", this.links[at].includes(chosen)));
    this.tabTo(this.holding(node));
  }
}

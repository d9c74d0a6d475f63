// Joins the parts.

function attachTheme() {
  const [button, root, system] = [byId("theme"), document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  const dark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const show = () => button.setAttribute("aria-pressed", dark());
  button.addEventListener("click", () => {
    root.dataset.theme = dark() ? "light" : "dark";
    show();
  });
  system.addEventListener("change", show);
  button.hidden = false;
  show();
}

function explore(graph) {
  const folding = new Folding(graph);
  const picture = new Picture(folding, graph.marks, activate);
  const { camera } = picture;

  function say(message) {
    const groups = picture.units.filter((unit) => unit.members.length > 1);
    const folded = groups.reduce((sum, group) => sum + group.members.length, 0);
    byId("status").textContent =
      message || (folded ? `${grouped(folded)} datasets are folded. Open a group, or search for one.` : "");
  }

  function select(node) {
    picture.select(node);
    showPanel(folding, graph.marks, node, go);
    say();
  }

  // Draw these datasets too, and keep the first of them in sight.
  function reveal(nodes) {
    if (nodes.some((node) => picture.holding(node).members.length > 1)) {
      folding.reveal(nodes);
      picture.draw();
      camera.fit(SCALES.legible);
    }
    if (camera.scale < SCALES.legible) {
      camera.scale = 1;
      camera.centre(picture.holding(nodes[0]));
    }
    select(nodes[0]);
    picture.focus(picture.holding(nodes[0]));
  }

  function go(node) {
    reveal([node]);
  }

  function activate(unit) {
    reveal(unit.members.length > 1 ? folding.nextOf(unit) : unit.members);
  }

  function reset() {
    // Fold more rather than shrink the text.
    for (let ranks = AT_FIRST.ranks; ranks >= 2; ranks--) {
      folding.reset(ranks);
      picture.draw();
      if (picture.scene.getBBox().width * SCALES.legible <= camera.frame.clientWidth - 2 * MARGIN) break;
    }
    const height = Math.max(390, Math.min(620, picture.scene.getBBox().height + 2 * MARGIN));
    byId("explorer").style.setProperty("--height", `${Math.round(height)}px`);
    camera.fit(SCALES.legible);
    const single = picture.units.filter((unit) => unit.members.length === 1);
    const first = single.find((unit) => ALARMING.has(unit.mark)) ?? single[0];
    camera.include(first ?? picture.units[0]);
    if (first) return select(first.members[0]);
    byId("panel").replaceChildren(html("p", { class: "muted" }, "Select a dataset to see what is known of it."));
    say();
  }

  byId("explorer").hidden = false;
  byId("refold").addEventListener("click", reset);
  byId("fit").addEventListener("click", () => camera.fit());
  byId("zoom-in").addEventListener("click", () => camera.zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => camera.zoom(1 / ZOOM_STEP));
  attachSearch(graph.nodes, go, say);
  reset();
  let width = camera.frame.clientWidth;
  new ResizeObserver(() => {
    if (width === camera.frame.clientWidth) return;
    width = camera.frame.clientWidth;
    camera.fit(SCALES.legible);
    camera.include(picture.current);
  }).observe(byId("explorer"));
}

attachTheme();
const graph = JSON.parse(byId("graph").textContent);
if (graph.nodes.length) explore(graph);

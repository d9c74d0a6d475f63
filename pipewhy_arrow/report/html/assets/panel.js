// What is known of the selected dataset.

const LISTED = 8;

function neighbourList(folding, all, go) {
  const item = (node) => {
    const { mark, label, caption } = folding.nodes[node];
    const button = html("button", { type: "button", "aria-label": `${label}: ${caption}` }, glyph(mark), " ", label);
    button.addEventListener("click", () => go(node));
    return html("li", {}, button);
  };
  const nodes = [...all].sort((a, b) => a - b);
  const list = html("ul", {}, ...nodes.slice(0, LISTED).map(item));
  if (nodes.length > LISTED) {
    const more = html("button", { type: "button" }, `and ${grouped(nodes.length - LISTED)} more`);
    more.addEventListener("click", () => {
      list.replaceChildren(...nodes.map(item));
      list.children[LISTED].firstChild.focus();
    });
    list.append(html("li", {}, more));
  }
  return nodes.length ? list : "none known";
}

function showPanel(folding, marks, node, go) {
  const { name, label, mark, caption, facts, incident, step } = folding.nodes[node];
  const rows = [
    ...(name === label ? [] : [["Full name", name]]),
    ...facts,
    ["Inputs", neighbourList(folding, folding.inputs[node], go)],
    ["Outputs", neighbourList(folding, folding.outputs[node], go)],
  ];
  if (incident) {
    const target = `incident-${incident}`;
    rows.push(["Incident", byId(target) ? html("a", { href: `#${target}` }, `Incident ${incident}`) : incident]);
  }
  const parts = [
    html("h3", {}, label),
    html("p", { class: mark }, glyph(mark), " ", html("span", { class: "tag" }, caption)),
    html("p", { class: "muted" }, marks[mark][1]),
    html("dl", {}, ...rows.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)])),
  ];
  if (step) parts.push(html("b", {}, "Next step"), html("pre", { class: "step" }, step));
  const change = byId(`change-${node}`);
  if (change) {
    const link = html("a", { href: `#${change.id}` }, "See what changed");
    link.addEventListener("click", () => change.setAttribute("open", ""));
    parts.push(link);
  }
  byId("panel").replaceChildren(...parts);
  byId("panel").scrollTop = 0;
}

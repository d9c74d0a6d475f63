// Finds a dataset by any part of its name or of a changed column's, whether it is drawn or folded.

const MOST_MATCHES = 10;

function matching(nodes, text) {
  const wanted = text.trim().toLowerCase();
  const closeness = (node) => {
    const label = nodes[node].label.toLowerCase();
    return [label === wanted, label.startsWith(wanted), label.includes(wanted), true].indexOf(true);
  };
  const having = (test) =>
    [...nodes.keys()].filter((node) => {
      const { name, label, columns = [] } = nodes[node];
      return [name, label, ...columns.map((column) => `${name}.${column}`)].some((each) => test(each.toLowerCase()));
    });
  if (!wanted) return [];
  // `dataset.column` means that dataset, whichever column it names.
  const dataset = wanted.slice(0, Math.max(0, wanted.lastIndexOf(".")));
  const owners = dataset ? having((name) => `.${name}`.endsWith(`.${dataset}`)) : [];
  const found = having((name) => name.includes(wanted)).sort((a, b) => closeness(a) - closeness(b));
  return [...new Set([...found.filter((node) => closeness(node) === 0), ...owners, ...found])];
}

function attachSearch(nodes, go, say) {
  const [input, list] = [byId("search"), byId("matches")];
  let [found, active] = [[], 0];

  const option = (node, at) => {
    const { mark, label, caption } = nodes[node];
    const attributes = { id: `match-${at}`, role: "option", "aria-selected": at === active };
    const item = html("li", attributes, glyph(mark), " ", html("bdi", {}, label), html("small", {}, caption));
    item.addEventListener("click", () => go(node));
    return item;
  };
  const offer = (matches, at = 0) => {
    [found, active] = [matches, at];
    list.replaceChildren(...found.map(option));
    list.hidden = !found.length;
    input.setAttribute("aria-expanded", !list.hidden);
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `match-${active}`);
  };
  const look = () => {
    const all = matching(nodes, input.value);
    offer(all.slice(0, MOST_MATCHES));
    say(input.value.trim() && `${grouped(all.length)} ${all.length === 1 ? "match" : "matches"}`);
  };

  input.addEventListener("input", look);
  input.addEventListener("focus", look);
  input.addEventListener("blur", () => offer([]));
  // Otherwise the input would lose the focus, and close the list, before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!found.length) return;
    if (step) offer(found, (active + step + found.length) % found.length);
    else if (event.key === "Enter") go(found[active]);
    else if (event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
  });
}

// Which datasets are drawn one by one, and the groups that stand for all the others.

const DRAW_ALL = 24;
const AT_FIRST = { ranks: 4, inRank: 5 };
const OPEN_STEP = 8;
const ALARMING = new Set(["entry", "possible", "open"]);
const QUIET = new Set(["none", "unknown"]);

class Folding {
  constructor({ nodes, edges }) {
    Object.assign(this, { nodes, edges, ranks: rankNodes(nodes.length, edges) }, neighbours(nodes.length, edges));
    this.reset();
  }

  // The findings come most alarming first, and then from upstream down, so the first that fit are the best.
  // Entry points may take up more than `ranks` ranks.
  reset(ranks = AT_FIRST.ranks) {
    const calm = (node) => !ALARMING.has(this.nodes[node].mark);
    const all = [...this.nodes.keys()].sort((a, b) => calm(a) - calm(b));
    const taken = new Map();
    const fits = (node) => {
      const [rank, count] = [this.ranks[node], taken.get(this.ranks[node]) ?? 0];
      if (QUIET.has(this.nodes[node].mark) || count >= AT_FIRST.inRank) return false;
      const most = ALARMING.has(this.nodes[node].mark) ? AT_FIRST.ranks : ranks;
      return (count > 0 || taken.size < most) && taken.set(rank, count + 1);
    };
    this.shown = new Set(all.length <= DRAW_ALL ? all : all.filter(fits));
  }

  reveal(nodes) {
    for (const node of nodes) this.shown.add(node);
  }

  // The members to draw when a group is opened: first those next to something that is drawn.
  nextOf({ members }) {
    const touches = (node) => [...this.inputs[node], ...this.outputs[node]].some((near) => this.shown.has(near));
    const keyed = members.map((node) => [touches(node) ? 0 : 1, this.ranks[node], node]);
    keyed.sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
    return keyed.slice(0, OPEN_STEP).map((key) => key[2]);
  }

  // A rank with a drawn dataset is a band of its own, and the ranks between two such are one band.
  // A group never spans bands, so folding does not make the data seem to flow backwards.
  bands() {
    const drawn = new Set([...this.shown].map((node) => this.ranks[node]));
    const depth = this.ranks.reduce((most, rank) => Math.max(most, rank), 0) + 1;
    let band = 0;
    return Array.from({ length: depth }, (_, rank) => {
      if (!drawn.size) return Math.floor((rank * AT_FIRST.ranks) / depth);
      return drawn.has(rank) || drawn.has(rank - 1) ? ++band : band;
    });
  }

  // Units are datasets and groups, and a link is the edges between two of them.
  view() {
    const [bands, places, units] = [this.bands(), new Map(), []];
    const unitOf = this.nodes.map(({ mark }, node) => {
      const key = this.shown.has(node) ? node : `${mark} ${bands[this.ranks[node]]}`;
      if (!places.has(key)) places.set(key, units.push({ mark, members: [] }) - 1);
      units[places.get(key)].members.push(node);
      return places.get(key);
    });
    const links = new Map();
    for (const [source, target] of this.edges) {
      const [from, to] = [unitOf[source], unitOf[target]];
      if (from !== to || units[from].members.length === 1) links.set(from * units.length + to, [from, to]);
    }
    return { units, unitOf, links: [...links.values()] };
  }
}

// A layered layout, left to right: rank the nodes, order each rank by barycentre, then place it.
// Nodes are the numbers below `count`, and an edge is [source, target].

const BOX = { width: 176, height: 48 };
const COLUMN = BOX.width + 34;
const ROW = BOX.height + 24;
const LANE = 14;
const SWEEPS = 8;

function neighbours(count, edges) {
  const [inputs, outputs] = [0, 1].map(() => Array.from({ length: count }, () => []));
  for (const [source, target] of edges) {
    outputs[source].push(target);
    inputs[target].push(source);
  }
  return { inputs, outputs };
}

// Sources before targets, but for the edges that close a cycle. It has its own stack, as chains can be long.
function flowOrder(inputs, outputs) {
  const all = [...inputs.keys()];
  const [seen, finished] = [new Set(), []];
  for (const start of [...all.filter((node) => !inputs[node].length), ...all]) {
    const stack = seen.has(start) ? [] : [[start, 0]];
    seen.add(start);
    while (stack.length) {
      const top = stack.at(-1);
      const next = outputs[top[0]][top[1]++];
      if (next === undefined) finished.push(stack.pop()[0]);
      else if (!seen.has(next)) {
        seen.add(next);
        stack.push([next, 0]);
      }
    }
  }
  return finished.reverse();
}

// The longest path to each node. A root then moves up to its nearest reader.
function rankNodes(count, edges) {
  const { inputs, outputs } = neighbours(count, edges.filter(([source, target]) => source !== target));
  const [ranks, done] = [new Array(count).fill(0), new Set()];
  for (const node of flowOrder(inputs, outputs)) {
    done.add(node);
    for (const next of outputs[node]) if (!done.has(next)) ranks[next] = Math.max(ranks[next], ranks[node] + 1);
  }
  outputs.forEach((readers, node) => {
    if (!inputs[node].length && readers.length) {
      ranks[node] = readers.reduce((least, reader) => Math.min(least, ranks[reader]), Infinity) - 1;
    }
  });
  return ranks;
}

// Put each slot as near its wish as the order allows: slots that would overlap move as one block.
function settle(layer) {
  const blocks = [];
  let offset = 0;
  for (const slot of layer) {
    slot.offset = offset + slot.room / 2;
    offset += slot.room;
    let block = { slots: [slot], sum: slot.wish - slot.offset };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).slots.length > block.sum / block.slots.length) {
      const above = blocks.pop();
      block = { slots: above.slots.concat(block.slots), sum: above.sum + block.sum };
    }
    blocks.push(block);
  }
  for (const { slots, sum } of blocks) for (const slot of slots) slot.y = sum / slots.length + slot.offset;
}

function sweep(layers, side) {
  for (const layer of layers) {
    for (const slot of layer) {
      const near = slot[side];
      slot.wish = near.length ? near.reduce((sum, other) => sum + other.y, 0) / near.length : slot.y;
    }
    settle(layer.sort((a, b) => a.wish - b.wish));
  }
}

// Gives the centre of each node, and for each edge the points that it passes from left to right.
function layout(count, edges) {
  const ranks = rankNodes(count, edges);
  const linked = new Set(edges.flat());
  const layers = [];
  const addSlot = (rank, room) => {
    const slot = { x: rank * COLUMN, y: 0, room, left: [], right: [] };
    (layers[rank] ??= []).push(slot);
    return slot;
  };
  const centres = ranks.map((rank, node) => (linked.has(node) ? addSlot(rank, ROW) : null));
  const routes = edges.map((ends) => {
    const [first, last] = [...ends].sort((a, b) => ranks[a] - ranks[b]);
    if (first === last) return [centres[first]];
    const route = [centres[first]];
    for (let rank = ranks[first] + 1; rank <= ranks[last]; rank++) {
      const slot = rank < ranks[last] ? addSlot(rank, LANE) : centres[last];
      slot.left.push(route.at(-1));
      route.at(-1).right.push(slot);
      route.push(slot);
    }
    return route;
  });
  const used = layers.filter(Boolean);
  for (let turn = 0; turn <= SWEEPS; turn++) {
    if (turn % 2) sweep([...used].reverse(), "right");
    else sweep(used, "left");
  }

  // Nodes with no edge go in a grid underneath, where they stretch no rank.
  const top = used.flat().reduce((lowest, slot) => Math.max(lowest, slot.y), 0) + ROW * 1.25;
  const across = Math.max(layers.length, 4, Math.ceil(Math.sqrt((count - linked.size) / 2)));
  let placed = 0;
  const inGrid = (at) => ({ x: (at % across) * COLUMN, y: top + Math.floor(at / across) * ROW });
  return { centres: centres.map((centre) => centre ?? inGrid(placed++)), routes };
}

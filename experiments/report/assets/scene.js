// Opening the packed roads and scenes, and looking up what held in one second.

const OUTCOMES = ["correct", "false", "too late", "unwarnable", "cleared"];

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function summed(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
}

function summedColumns(table) {
  return Object.fromEntries(Object.entries(table).map(([name, steps]) => [name, summed(steps)]));
}

function openRoads(data) {
  const [x, y] = [summed(data.x), summed(data.y)];
  const roads = new Map();
  let next = 0;
  summed(data.edge).forEach((edge, row) => {
    const points = Array.from({ length: data.points[row] }, () => [x[next], y[next++]]);
    roads.set(edge, { points, roadClass: data.roadClass[row], street: data.names[data.street[row]] });
  });
  return roads;
}

/** The part of a line between two distances along it. */
function cut(points, from, to = Infinity) {
  const part = [];
  let passed = 0;
  for (let i = 1; i < points.length && passed <= to; i++) {
    const [[x0, y0], [x1, y1]] = [points[i - 1], points[i]];
    const length = Math.hypot(x1 - x0, y1 - y0);
    if (length && passed + length >= from) {
      for (const at of [Math.max(from - passed, 0), Math.min(to - passed, length)]) {
        part.push([x0 + ((x1 - x0) * at) / length, y0 + ((y1 - y0) * at) / length]);
      }
    }
    passed += length;
  }
  return part.length ? part : [points.at(-1), points.at(-1)];
}

class Scene {
  constructor(entry, data, lead) {
    Object.assign(this, entry, { box: data.box, met: data.met, route: data.route, step: summed(data.step) });
    const y = summed(data.y);
    this.track = summed(data.x).map((x, second) => [x, y[second]]);
    this.last = this.track.length - 1;
    this.deadline = data.met === null ? null : data.met - lead;
    [this.fixes, this.queue, this.feed] = [data.fixes, data.queue, data.feed].map(summedColumns);
    this.predictors = data.predictors.map((own, number) => ({
      ...own,
      outcome: OUTCOMES[entry.outcomes[number]] ?? "rightly silent",
      exceeded: summed(own.exceeded),
      calls: own.calls.map((call) => ({ ...call, edge: summed(call.edge) })),
    }));
  }

  trueEdge(second) {
    return this.route[this.step[second]];
  }

  /** The row of the latest fix, or -1. */
  fix(second) {
    return this.fixes.time.findLastIndex((time) => time <= second);
  }

  matchedEdge(second) {
    return this.fixes.edge[this.fix(second)] ?? -1;
  }

  /** The edges that the matcher believed to lie behind the car, latest first. */
  matchedPath(second) {
    const { visit, visitEdge, visitPrevious } = this.fixes;
    const edges = [];
    for (let row = visit[this.fix(second)] ?? -1; row >= 0; row = visitPrevious[row]) edges.push(visitEdge[row]);
    return edges;
  }

  stretches(table, second) {
    return table.edge.flatMap((edge, row) =>
      table.from[row] <= second && second < table.until[row]
        ? [{ edge, tail: table.tail[row], head: table.head[row] }]
        : [],
    );
  }

  /** The percent that the latest forecast gives each edge. The rule uses none while the car is off the map. */
  forecast(predictor, second) {
    const call = predictor.calls.findLast(({ time }) => time <= second);
    if (!call || (!predictor.knowsTruth && call.on !== this.matchedEdge(second))) return new Map();
    return new Map(call.edge.map((edge, row) => [edge, call.percent[row]]));
  }

  /** The highest sum that the warning rule has seen so far, in percent, rounded up. */
  highest(predictor, second) {
    return predictor.exceeded.filter((time) => time <= second).length;
  }
}

// Opening a packed scene, and looking up what held in one second.

const OUTCOMES = ["correct", "false", "too late", "unwarnable", "cleared"];

function summedColumns(table) {
  return Object.fromEntries(Object.entries(table).map(([name, steps]) => [name, summed(steps)]));
}

class Scene {
  constructor(entry, data, lead) {
    const { box, met, route, whyCleared, clock, zone } = data;
    Object.assign(this, entry, { box, met, route, whyCleared, clock, zone, step: summed(data.step) });
    this.trust = summed(data.trust);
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

  /** The forecast that the rule uses: the latest, if it has paths and is for the edge that the car is matched to. */
  call(predictor, second) {
    const call = predictor.calls.findLast(({ time }) => time <= second);
    return call?.hasPaths && (predictor.knowsTruth || call.on === this.matchedEdge(second)) ? call : null;
  }

  /** The percent that it gives each edge, or null. */
  forecast(predictor, second) {
    const call = this.call(predictor, second);
    return call && new Map(call.edge.map((edge, row) => [edge, call.percent[row]]));
  }

  /** The highest sum that the warning rule has seen so far, in percent, rounded up. */
  highest(predictor, second) {
    return predictor.exceeded.filter((time) => time <= second).length;
  }
}

// Drawing a scene: the map, the timeline under it, and the key to both.

const [INK, QUIET, QUEUE, FEED, FIX, MATCHED] = ["#1f2933", "#5a6672", "#d55e00", "#f5c98a", "#7b1e6e", "#86d4b9"];
const FONT = "12px system-ui, sans-serif";

/** From pale to dark blue, so that the order shows without colour too. */
const chanceColour = (percent) => `hsl(205 80% ${88 - 0.54 * percent}%)`;
const chanceWidth = (percent) => 4 + 0.06 * percent;

class Pen {
  constructor(canvas) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    this.context = Object.assign(canvas.getContext("2d"), { font: FONT, lineJoin: "round", textBaseline: "middle" });
    this.context.scale(devicePixelRatio, devicePixelRatio);
  }

  lines(lines, strokeStyle, lineWidth, dash = []) {
    const context = Object.assign(this.context, { strokeStyle, lineWidth, lineCap: dash.length ? "butt" : "round" });
    context.setLineDash(dash);
    context.beginPath();
    for (const line of lines) line.forEach((point, i) => (i ? context.lineTo(...point) : context.moveTo(...point)));
    context.stroke();
  }

  /** A regular polygon with a corner at `angle`. With many corners it is a disc. */
  mark([x, y], radius, fillStyle, { corners = 40, angle = 0, edge = null } = {}) {
    const ring = Array.from({ length: corners + 1 }, (_, i) => angle + (2 * Math.PI * i) / corners);
    const outline = ring.map((at) => [x + radius * Math.cos(at), y + radius * Math.sin(at)]);
    this.lines([outline], edge ?? "transparent", 2.5);
    Object.assign(this.context, { fillStyle }).fill();
  }

  text(words, [x, y], textAlign = "left", fillStyle = QUIET) {
    const context = Object.assign(this.context, { textAlign, fillStyle, strokeStyle: "white", lineWidth: 3 });
    context.setLineDash([]);
    context.strokeText(words, x, y);
    context.fillText(words, x, y);
  }
}

const MARKS = {
  car: (pen, at) => pen.mark(at, 6, INK, { edge: "white" }),
  warning: (pen, at) => pen.mark(at, 8, "#f0e442", { corners: 3, angle: -Math.PI / 2, edge: INK }),
  deadline: (pen, at) => pen.mark(at, 6, "white", { corners: 4, edge: INK }),
  meeting: (pen, at) => pen.mark(at, 6, QUEUE, { corners: 4, angle: Math.PI / 4, edge: INK }),
};
const STROKES = {
  "true path": (pen, lines) => pen.lines(lines, INK, 1.6),
  "still to drive": (pen, lines) => (pen.lines(lines, "white", 1.8), pen.lines(lines, INK, 1.8, [4, 4])),
  "matched path": (pen, lines) => pen.lines(lines, MATCHED, 8),
  queue: (pen, lines) => pen.lines(lines, QUEUE, 5),
  "queue as reported": (pen, lines) => pen.lines(lines, FEED, 17),
};

function moments(scene, predictor) {
  const all = { deadline: scene.deadline, meeting: scene.met, warning: predictor.warned };
  return Object.entries(all).filter(([, second]) => second !== null && second >= 0);
}

/** Pixels per metre. */
function mapScale(canvas, [west, south, east, north], zoom) {
  const padded = (metres) => 1.15 * metres + 200;
  return zoom * Math.min(canvas.clientWidth / padded(east - west), canvas.clientHeight / padded(north - south));
}

function drawMap(canvas, roads, scene, predictor, second, view) {
  const pen = new Pen(canvas);
  const scale = mapScale(canvas, scene.box, view.zoom);
  const place = ([x, y]) => [pen.width / 2 + (x - view.x) * scale, pen.height / 2 - (y - view.y) * scale];
  const along = (edge, from = 0, to = Infinity) => cut(roads.get(edge).points, from, to).map(place);
  const queued = (table) => scene.stretches(table, second).map(({ edge, tail, head }) => along(edge, tail, head));
  const [fix, matched, track] = [scene.fix(second), scene.matchedEdge(second), scene.track.map(place)];
  const { x, y, offset } = scene.fixes;

  const reach = Math.max(pen.width, pen.height) / scale / 2 + 1000;
  const byClass = Array.from({ length: 7 }, () => []);
  for (const { points, roadClass } of roads.values()) {
    const near = ([x, y]) => Math.abs(x - view.x) < reach && Math.abs(y - view.y) < reach;
    if (near(points[0]) || near(points.at(-1))) byClass[roadClass].push(points.map(place));
  }
  byClass.forEach((lines, roadClass) => pen.lines(lines, "#d5dae0", 3.4 - 0.35 * roadClass));

  if (predictor.radius && fix >= 0) {
    pen.mark(place([x[fix], y[fix]]), predictor.radius * scale, "#0072b218", { corners: 90, edge: chanceColour(40) });
  }
  STROKES["queue as reported"](pen, queued(scene.feed));
  const forecast = [...scene.forecast(predictor, second)].sort((one, other) => one[1] - other[1]);
  for (const [edge, percent] of forecast) {
    pen.lines([along(edge, edge === matched ? offset[fix] : 0)], chanceColour(percent), chanceWidth(percent));
  }
  const upToCar = (edge, back) => along(edge, 0, !back && edge === matched ? offset[fix] : Infinity);
  STROKES["matched path"](pen, scene.matchedPath(second).map(upToCar));
  const queue = queued(scene.queue);
  pen.lines(queue, "white", 7);
  STROKES.queue(pen, queue);
  STROKES["true path"](pen, [track.slice(0, second + 1)]);
  const onward = scene.route.slice(scene.step.at(-1) + 1).map((edge) => along(edge));
  STROKES["still to drive"](pen, [[track.slice(second), ...onward].flat()]);
  queue.forEach((line) => drawHeading(pen, line));
  for (let row = Math.max(0, fix - 60); row <= fix; row++) pen.mark(place([x[row], y[row]]), 1.8, FIX);
  for (const [name, at] of moments(scene, predictor)) MARKS[name](pen, track[Math.floor(at)]);
  MARKS.car(pen, track[second]);

  const bar = [20, 50, 100, 200, 500, 1000, 2000, 5000].findLast((metres) => metres * scale < 120) ?? 10;
  pen.lines([[[12, pen.height - 12], [12 + bar * scale, pen.height - 12]]], QUIET, 2);
  pen.text(`${bar} m`, [18 + bar * scale, pen.height - 12]);
  if (predictor.warned !== null && second >= predictor.warned) {
    MARKS.warning(pen, [18, 19]);
    pen.text("Warned", [32, 18], "left", INK);
  }
}

/** An arrowhead that shows which way a queue's cars face, since a road's two directions lie close together. */
function drawHeading(pen, line) {
  const [[x0, y0], [x1, y1]] = line.slice(-2);
  if (Math.hypot(x1 - line[0][0], y1 - line[0][1]) < 12) return;
  pen.mark([x1, y1], 7, QUEUE, { corners: 3, angle: Math.atan2(y1 - y0, x1 - x0), edge: "white" });
}

function drawTimeline(canvas, scene, predictor, second) {
  const pen = new Pen(canvas);
  const [left, right, top, bottom] = [40, pen.width - 10, 26, pen.height - 22];
  const [wide, high] = [(right - left) / (scene.last || 1), (bottom - top) / 100];
  const place = (at, percent) => [left + wide * at, bottom - high * percent];
  const across = (percent) => [place(0, percent), place(scene.last, percent)];
  pen.lines([across(0), across(100)], "#d5dae0", 1);
  if (predictor.radius) {
    pen.text("No forecast: distance alone decides", [left, 13]);
  } else {
    pen.text("Highest chance of the queue so far; dashed, the threshold", [left, 13]);
    for (const percent of [0, 100]) pen.text(`${percent}%`, [left - 5, place(0, percent)[1]], "right");
    pen.lines([across(100 * predictor.threshold)], QUIET, 1, [4, 3]);
    const stair = (_, at) => [at - 1, at].map((held) => place(at, scene.highest(predictor, held)));
    pen.lines([scene.track.flatMap(stair)], "#0072b2", 2);
  }
  pen.lines([[place(second, 0), place(second, 100)]], INK, 1.5);
  for (const [name, at] of moments(scene, predictor)) {
    pen.lines([[place(at, 0), place(at, 100)]], QUIET, 1, [1, 2]);
    MARKS[name](pen, [place(at, 0)[0], bottom + 12]);
  }
}

function drawKey(list) {
  const line = [[9, 9], [25, 9]];
  const chance = (percent) => (pen) => pen.lines([line], chanceColour(percent), chanceWidth(percent));
  const entries = [
    ...Object.entries(MARKS).map(([name, draw]) => [name, (pen) => draw(pen, [17, 10])]),
    ...Object.entries(STROKES).map(([name, draw]) => [name, (pen) => draw(pen, [line])]),
    ["GNSS fixes", (pen) => [[9, 11], [17, 7], [25, 10]].forEach((at) => pen.mark(at, 1.8, FIX))],
    ["forecast: 10%", chance(10)],
    ["50%", chance(50)],
    ["100%", chance(100)],
  ];
  for (const [name, draw] of entries) {
    const [item, canvas] = [document.createElement("li"), document.createElement("canvas")];
    list.appendChild(item).append(canvas, name);
    draw(new Pen(canvas));
  }
}

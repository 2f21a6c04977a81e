// Drawing a scene: the map, the timeline under it, and the key to both.

const [QUEUE, FEED, FIX, MATCHED] = [VERMILION, "#f5c98a", "#7b1e6e", "#86d4b9"];
const NO_FORECAST = "#e4e8ec";
const [TIMELINE_LEFT, TIMELINE_RIGHT] = [40, 18];

/** From pale to dark blue, so that the order shows without colour too. */
const chanceColour = (percent) => `hsl(205 80% ${88 - 0.54 * percent}%)`;
const chanceWidth = (percent) => 4 + 0.06 * percent;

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

function drawMap(pen, roads, scene, predictor, second, view) {
  const place = view.placer();
  const along = (edge, from = 0, to = Infinity) => cut(roads.get(edge).points, from, to).map(place);
  const queued = (table) => scene.stretches(table, second).map(({ edge, tail, head }) => along(edge, tail, head));
  const [fix, matched, track] = [scene.fix(second), scene.matchedEdge(second), scene.track.map(place)];
  const { x, y, offset } = scene.fixes;

  roads.draw(pen, view);
  if (isCircle(predictor) && fix >= 0) {
    pen.mark(place([x[fix], y[fix]]), predictor.radius * view.scale, "#0072b218", { corners: 90, edge: chanceColour(40) });
  }
  STROKES["queue as reported"](pen, queued(scene.feed));
  const forecast = [...(scene.forecast(predictor, second) ?? [])].sort((one, other) => one[1] - other[1]);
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

  if (predictor.warned !== null && second >= predictor.warned) {
    MARKS.warning(pen, [18, 19]);
    pen.label("Warned", [56, 18], { colour: INK, always: true });
  }
  view.drawScaleBar(pen);
  const marks = moments(scene, predictor).map(([name, at]) => [name, track[Math.floor(at)]]);
  for (const [, at] of marks) pen.reserve(at, 6);
  for (const line of [track, ...queue]) pen.reserveLine(line);
  roads.drawNames(pen, view);
  for (const [name, at] of marks) MARKS[name](pen, at);
  MARKS.car(pen, track[second]);
}

/** An arrowhead that shows which way a queue's cars face, since a road's two directions lie close together. */
function drawHeading(pen, line) {
  const [[x0, y0], [x1, y1]] = line.slice(-2);
  if (Math.hypot(x1 - line[0][0], y1 - line[0][1]) < 24) return;
  pen.mark([x1, y1], 7, QUEUE, { corners: 3, angle: Math.atan2(y1 - y0, x1 - x0), edge: "white" });
}

function timelineSecond(width, scene, x) {
  return Math.round((scene.last * (x - TIMELINE_LEFT)) / (width - TIMELINE_LEFT - TIMELINE_RIGHT));
}

function drawTimeline(pen, scene, predictor, second) {
  const [left, right, top, bottom] = [TIMELINE_LEFT, pen.width - TIMELINE_RIGHT, 24, pen.height - 34];
  const [wide, high] = [(right - left) / (scene.last || 1), (bottom - top) / 100];
  const place = (at, percent) => [left + wide * at, bottom - high * percent];
  const across = (percent) => [place(0, percent), place(scene.last, percent)];
  const upright = (at) => [place(at, 0), place(at, 100)];
  pen.lines([across(0), across(100)], FAINT, 1);
  if (predictor.radius) {
    pen.text(`No forecast: distance ${predictor.byRoad ? "and heading decide" : "alone decides"}`, [left, 12]);
  } else {
    const shade = (_, at) => [at - 1, at].map((held) => place(at, scene.call(predictor, held) ? 0 : 100));
    pen.area([place(0, 0), ...scene.track.flatMap(shade), place(scene.last, 0)], NO_FORECAST);
    pen.text("Highest chance of the queue so far", [left, 12]);
    for (const percent of [0, 100]) pen.text(`${percent}%`, [left - 5, place(0, percent)[1]], "right");
    pen.lines([across(100 * predictor.threshold)], QUIET, 1, [4, 3]);
    const stair = (_, at) => [at - 1, at].map((held) => place(at, scene.highest(predictor, held)));
    pen.lines([scene.track.flatMap(stair)], BLUE, 2);
  }
  const zero = scene.met ?? 0;
  for (const at of ticks(-zero, scene.last - zero, (right - left) / 56, [5, 10, 15, 30, 60, 120, 300, 600])) {
    const [x] = place(zero + at, 0);
    pen.lines([[[x, bottom], [x, bottom + 18]]], FAINT, 1);
    pen.text(`${at} s`.replace("-", "−"), [x, bottom + 26], "center");
  }
  pen.lines([upright(second)], INK, 1.5);
  for (const [name, at] of moments(scene, predictor)) {
    pen.lines([upright(at)], QUIET, 1, [1, 2]);
    MARKS[name](pen, [place(at, 0)[0], bottom + 10]);
  }
}

const KEY_LINE = [[9, 9], [25, 9]];
const chanceInKey = (percent) => (pen) => pen.lines([KEY_LINE], chanceColour(percent), chanceWidth(percent));
const KEY = [
  ...Object.entries(MARKS).map(([name, draw]) => [name, (pen) => draw(pen, [17, 10])]),
  ...Object.entries(STROKES).map(([name, draw]) => [name, (pen) => draw(pen, [KEY_LINE])]),
  ["GNSS fixes", (pen) => [[9, 11], [17, 7], [25, 10]].forEach((at) => pen.mark(at, 1.8, FIX))],
  ["forecast: 10%", chanceInKey(10)],
  ["50%", chanceInKey(50)],
  ["100%", chanceInKey(100)],
  ["timeline: threshold", (pen) => pen.lines([KEY_LINE], QUIET, 1, [4, 3])],
  ["no forecast", (pen) => pen.mark([17, 9], 10, NO_FORECAST, { corners: 4, angle: Math.PI / 4 })],
];

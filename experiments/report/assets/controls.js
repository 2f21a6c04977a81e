// The replay's controls. All text goes in through textContent and Option, so that names stay text.

const PLAY_SPEED = 12;
const byId = (id) => document.getElementById(id);
const packed = JSON.parse(byId("replay-data").textContent);
const index = await unpack(packed.index);
const roads = openRoads(await unpack(packed.roads));
const panels = [...document.querySelectorAll(".panel")];
const [time, encounter] = [byId("time"), byId("encounter")];
let scene, view, player;

const chosen = (id) => Number(byId(id).value);
const outcomeOf = (number, side) => index.scenes[number].outcomes[chosen(side)];

function withOutcome(outcome) {
  return [...index.scenes.keys()].filter((number) => {
    const own = outcomeOf(number, "predictor");
    return outcome < 0 ? own >= 0 : own === outcome;
  });
}

/** Replace a list's options, keeping the choice if it is still among them. */
function offer(select, options) {
  const before = select.value;
  select.replaceChildren(...options.map(([value, words]) => new Option(words, value)));
  if (options.some(([value]) => String(value) === before)) select.value = before;
}

function listOutcomes() {
  const names = [[-1, "any"], ...OUTCOMES.entries()];
  offer(byId("outcome"), names.map(([code, name]) => [code, `${name} (${withOutcome(code).length})`]));
}

function listEncounters() {
  const options = withOutcome(chosen("outcome")).map((number) => {
    const { trip, jam, street, start } = index.scenes[number];
    const differs = chosen("rival") >= 0 && outcomeOf(number, "rival") !== outcomeOf(number, "predictor");
    const words = [differs && "they differ", street, jam, `trip ${trip}`, start].filter(Boolean).join(" · ");
    return [number, words, differs];
  });
  offer(encounter, options.sort((one, other) => other[2] - one[2]));
  return openScene();
}

async function openScene() {
  const number = encounter.value;
  stop();
  [byId("stage").hidden, byId("empty").hidden] = [number === "", number !== ""];
  if (number === "") return;
  if (number !== byId("replay").dataset.scene) {
    const data = await unpack(packed.scenes[number]);
    if (number !== encounter.value) return; // another was picked meanwhile
    scene = new Scene(index.scenes[number], data, index.lead);
    time.max = scene.last;
    time.value = scene.deadline ?? scene.predictors[chosen("predictor")].warned ?? 0;
    fit();
    byId("replay").dataset.scene = number;
  }
  draw();
}

function jumps() {
  const { warned } = scene.predictors[chosen("predictor")];
  return { "to-warning": warned, "to-deadline": scene.deadline, "to-meeting": scene.met };
}

function draw() {
  if (byId("stage").hidden) return;
  const second = chosen("time");
  const sides = [chosen("predictor"), chosen("rival")];
  panels[1].hidden = sides[1] < 0;
  for (const [side, number] of sides.entries()) {
    if (number < 0) continue;
    const [predictor, part] = [scene.predictors[number], (name) => panels[side].querySelector(name)];
    part(".name").textContent = index.predictors[number];
    part(".outcome").textContent = part(".outcome").dataset.outcome = predictor.outcome;
    const why = whyWords(scene, predictor);
    if (part(".why").textContent !== why) part(".why").textContent = why; // or a screen reader repeats it
    part(".now").textContent = nowWords(scene, predictor, second, roads);
    drawMap(part(".map"), roads, scene, predictor, second, view);
    drawTimeline(part(".timeline"), scene, predictor, second);
  }
  byId("clock").textContent = time.ariaValueText = clockWords(scene, second);
  for (const [id, at] of Object.entries(jumps())) byId(id).disabled = at === null || at < 0;
}

function seek(second) {
  time.value = second;
  if (view.follows) [view.x, view.y] = scene.track[chosen("time")];
  draw();
}

function fit() {
  const [west, south, east, north] = scene.box;
  view = { x: (west + east) / 2, y: (south + north) / 2, zoom: 1, follows: false };
}

function zoom(factor) {
  view.zoom = Math.min(Math.max(view.zoom * factor, 0.5), 64);
  view.follows ||= factor > 1 && !view.moved;
  seek(time.value);
}

function pan(canvas, right, down) {
  const scale = mapScale(canvas, scene.box, view.zoom);
  view = { ...view, x: view.x + right / scale, y: view.y - down / scale, follows: false, moved: true };
  draw();
}

function stop() {
  player = clearInterval(player);
  byId("play").textContent = "Play";
}

function play() {
  if (player) return stop();
  if (chosen("time") === scene.last) seek(0);
  player = setInterval(() => (chosen("time") < scene.last ? seek(chosen("time") + 1) : stop()), 1000 / PLAY_SPEED);
  byId("play").textContent = "Pause";
}

for (const map of document.querySelectorAll(".map")) {
  map.onpointerdown = (event) => map.setPointerCapture(event.pointerId);
  map.onpointermove = (event) => map.hasPointerCapture(event.pointerId) && pan(map, -event.movementX, -event.movementY);
  map.onkeydown = (event) => {
    const move = { ArrowLeft: [-40, 0], ArrowRight: [40, 0], ArrowUp: [0, -40], ArrowDown: [0, 40] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(move || factor)) return;
    event.preventDefault();
    if (move) pan(map, ...move);
    else zoom(factor);
  };
}
for (const id of ["to-warning", "to-deadline", "to-meeting"]) byId(id).onclick = () => seek(jumps()[id]);
byId("predictor").onchange = () => (listOutcomes(), listEncounters());
byId("outcome").onchange = byId("rival").onchange = listEncounters;
encounter.onchange = openScene;
time.oninput = () => seek(time.value);
byId("play").onclick = play;
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("zoom-fit").onclick = () => (fit(), draw());

drawKey(byId("key"));
offer(byId("predictor"), [...index.predictors.entries()]);
offer(byId("rival"), [[-1, "nothing"], ...index.predictors.entries()]);
byId("rival").value = index.predictors.length > 1 ? 1 : -1;
listOutcomes();
await listEncounters();
addEventListener("resize", draw);

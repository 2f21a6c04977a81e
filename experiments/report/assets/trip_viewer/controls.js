// The trip viewer's controls: choosing an encounter, and moving through it.

const PLAY_SPEED = 12;
const CAR_MARGIN = 12;
const [ANY, DIFFERING] = ["any", "they differ"];
const packed = dataOf("trip-viewer-data");
const index = await unpack(packed.index);
const roads = await (await cityRoads).add(packed.roads);
const [viewer, time, encounter, search] = ["trip-viewer", "time", "encounter", "find"].map(byId);
const panels = [...viewer.querySelectorAll(".panel")];
const view = new MapView(viewer, { draw, subject: () => car() });
let scene, player;

const chosen = (id) => Number(byId(id).value);
const sides = () => [chosen("predictor"), chosen("rival")].filter((number) => number >= 0);
const outcomesOf = (entry) => sides().map((number) => entry.outcomes[number]);
const differ = (entry) => new Set(outcomesOf(entry)).size > 1;
const car = () => scene.track[chosen("time")];
const captionOf = ({ street, jam, trip, start }) => [street, jam, `trip ${trip}`, start].filter(Boolean).join(" · ");

/** A whole name finds only that trip or jam, though it may be the beginning of others. */
function found() {
  const wanted = search.value.trim().toLowerCase();
  const named = index.scenes.filter(({ trip, jam }) => [trip, jam].some((name) => name.toLowerCase() === wanted));
  const fits = (entry) => wanted.split(/\s+/).every((word) => captionOf(entry).toLowerCase().includes(word));
  return named.length ? named : index.scenes.filter(fits);
}

function withOutcome(entries, outcome) {
  if (outcome === ANY) return entries;
  return entries.filter(outcome === DIFFERING ? differ : (entry) => OUTCOMES[outcomesOf(entry)[0]] === outcome);
}

/** Replace a list's options, keeping the choice if it is still among them. */
function offer(select, options, choice = select.value) {
  select.replaceChildren(...options.map(([value, words]) => new Option(words, value)));
  if (options.some(([value]) => String(value) === String(choice))) select.value = choice;
}

/** First those on which the two differ, and last those in which both were rightly silent. */
function list({ outcome, number } = {}) {
  const [entries, filters] = [found(), [ANY, ...(sides().length > 1 ? [DIFFERING] : []), ...OUTCOMES]];
  offer(byId("outcome"), filters.map((name) => [name, `${name} (${withOutcome(entries, name).length})`]), outcome);
  const interest = (entry) => differ(entry) + outcomesOf(entry).some((code) => code >= 0);
  const listed = withOutcome(entries, byId("outcome").value).toSorted((one, other) => interest(other) - interest(one));
  const words = (entry) => `${differ(entry) ? `${DIFFERING} · ` : ""}${captionOf(entry)}`;
  offer(encounter, listed.map((entry) => [entry.number, words(entry)]), number);
  return openScene();
}

/** The open encounter stays, so the filter gives way if it no longer fits. */
function changePredictors() {
  const open = index.scenes[encounter.value];
  return list(open && !withOutcome([open], byId("outcome").value).length ? { outcome: ANY } : {});
}

async function openScene() {
  const number = encounter.value;
  stop();
  [byId("stage").hidden, byId("empty").hidden] = [number === "", number !== ""];
  if (number === "") return;
  if (number !== viewer.dataset.scene) {
    const data = await unpack(packed.scenes[number]);
    if (number !== encounter.value) return; // another was picked meanwhile
    scene = new Scene(index.scenes[number], data, index.lead);
    time.max = scene.last;
    time.value = scene.deadline ?? sides().map((side) => scene.predictors[side].warned).find((at) => at !== null) ?? 0;
    view.fit(scene.box);
    viewer.dataset.scene = number;
  }
  draw();
}

function jumpWith(button, second) {
  button.disabled = second === null || second < 0;
  button.onclick = () => seek(second);
}

function draw() {
  if (byId("stage").hidden) return;
  const second = chosen("time");
  panels[1].hidden = sides().length < 2;
  for (const [side, number] of sides().entries()) {
    const [predictor, part] = [scene.predictors[number], (name) => panels[side].querySelector(name)];
    part(".name").textContent = part(".story").dataset.name = index.predictors[number];
    part(".outcome").textContent = part(".outcome").dataset.outcome = predictor.outcome;
    const why = whyWords(scene, predictor);
    if (part(".why").textContent !== why) part(".why").textContent = why; // or a screen reader repeats it
    part(".now").textContent = nowWords(scene, predictor, second, roads);
    jumpWith(part(".to-warning"), predictor.warned);
    drawMap(new Pen(part(".map")), roads, scene, predictor, second, view);
    drawTimeline(new Pen(part(".timeline")), scene, predictor, second);
  }
  byId("clock").textContent = time.ariaValueText = clockWords(scene, second);
  byId("local-time").textContent = localTimeWords(scene, second);
  jumpWith(byId("to-deadline"), scene.deadline);
  jumpWith(byId("to-meeting"), scene.met);
}

/** The map follows the car, unless the reader has moved it off the car while playing. */
function seek(second) {
  const follows = !player || view.shows(car());
  time.value = second;
  if (follows && !view.shows(car(), CAR_MARGIN)) view.centre = car();
  draw();
  if (!player) remember();
}

function stop() {
  player = clearInterval(player);
  byId("play").textContent = "Play";
}

function playOrPause() {
  if (player) return stop(), remember();
  if (chosen("time") === scene.last) seek(0);
  const advance = () => (chosen("time") < scene.last ? seek(chosen("time") + 1) : playOrPause());
  player = setInterval(advance, 1000 / PLAY_SPEED);
  byId("play").textContent = "Pause";
}

function remember() {
  const [predictor, beside = ""] = sides().map((number) => index.predictors[number]);
  const open = index.scenes[encounter.value];
  const place = open ? { trip: open.trip, jam: open.jam, piece: open.piece, second: time.value } : {};
  writeAddress({ show: "trip", ...place, predictor, beside, outcome: byId("outcome").value, find: search.value });
}

async function recall({ show, trip, jam, piece, second, predictor, beside, outcome = ANY, find = "" }) {
  if (show !== "trip") return;
  if (index.predictors.includes(predictor)) byId("predictor").value = index.predictors.indexOf(predictor);
  if (beside !== undefined) byId("rival").value = index.predictors.indexOf(beside);
  else if (chosen("rival") === chosen("predictor")) byId("rival").value = 0;
  const pieces = index.scenes.filter((entry) => entry.trip === trip && entry.jam === jam);
  const entry = pieces.find((one) => String(one.piece) === piece) ?? pieces[0];
  // An encounter that this page does not hold must not pass for the one that is open.
  search.value = trip && !entry ? `${trip} ${jam ?? ""}`.trim() : find;
  await list({ outcome, number: entry?.number ?? "" });
  if (entry && second) seek(second);
  viewer.scrollIntoView();
}

for (const timeline of viewer.querySelectorAll(".timeline")) {
  const goThere = (event) => seek(timelineSecond(timeline.clientWidth, scene, event.offsetX));
  timeline.onpointerdown = (event) => event.button || timeline.setPointerCapture(event.pointerId);
  timeline.onpointermove = (event) => timeline.hasPointerCapture(event.pointerId) && goThere(event);
  timeline.onclick = goThere;
}
byId("predictor").onchange = byId("rival").onchange = () => changePredictors().then(remember);
byId("outcome").onchange = search.oninput = () => list().then(remember);
encounter.onchange = () => openScene().then(remember);
time.oninput = () => seek(time.value);
byId("play").onclick = playOrPause;

index.scenes.forEach((entry, number) => (entry.number = number));
drawKey(viewer.querySelector(".key"), KEY);
offer(byId("predictor"), [...index.predictors.entries()]);
offer(byId("rival"), [[-1, "nothing"], ...index.predictors.entries()], 1);
await list();
await followAddress(recall);
viewer.dataset.ready = "";

// The map of jams: picking one, and the card that tells of it.

const MOST_NEIGHBOURS = 12;
const { box, predictors, areNamed, isWeighted, jams } = await unpack(dataOf("jams-data"));
const scenes = byId("trip-viewer-data") ? (await unpack(dataOf("trip-viewer-data").index)).scenes : [];
const [roads, viewer, menu] = [await cityRoads, byId("jams"), byId("jam-predictor")];
const view = new MapView(viewer, { draw, tap, subject: () => picked.at });
const noun = areNamed ? "jam" : "edge";
let [picked, circles, gatheredFor] = [jams[0]];

const jamAddress = (jam, show) => addressOf({ show, jam: jam.name, predictor: predictors[menu.value] });
const link = (textContent, href) => Object.assign(document.createElement("a"), { textContent, href });

function rowOf(jam) {
  const links = [...viewer.closest("section").querySelectorAll("tbody th a")];
  return links.find((own) => new URLSearchParams(own.hash.slice(1)).get("jam") === jam.name)?.closest("tr");
}

function draw() {
  if (gatheredFor !== `${menu.value} ${view.scale}`) {
    [circles, gatheredFor] = [gather(jams, menu.value, view.scale), `${menu.value} ${view.scale}`];
    listNeighbours();
  }
  drawJams(new Pen(view.canvas), roads, view, circles, picked, areNamed);
  if (picked.diagram) drawDiagram(new Pen(byId("jam-diagram").firstElementChild), picked.diagram);
}

function listNeighbours() {
  const others = circles.find((circle) => circle.jams.includes(picked)).jams.filter((jam) => jam !== picked);
  const links = others.slice(0, areNamed ? MOST_NEIGHBOURS : 0).flatMap((jam) => [link(jam.name, jamAddress(jam, "map")), " "]);
  const more = others.length - links.length / 2;
  const rest = more ? `${links.length ? "and " : ""}${more} more ${noun}${more > 1 ? "s" : ""}` : "";
  byId("jam-neighbours").replaceChildren(...(others.length ? ["In the same circle: ", ...links, rest] : []));
}

function pick(jam) {
  [picked, gatheredFor] = [jam, null];
  const outcomes = Object.keys(SLICES).map((name, slice) => `${jam.outcomes[menu.value][slice].toFixed(+isWeighted)} ${name}`);
  const [row, held] = [rowOf(jam), scenes.filter((scene) => scene.jam === jam.name).length];
  byId("jam-name").textContent = `${areNamed ? "" : "Edge "}${jam.name}, on ${jam.street || "an unnamed road"}`;
  byId("jam-facts").textContent = `${jam.facts} Scored meetings: ${jam.meetings.toLocaleString("en")}.`;
  byId("jam-outcomes").textContent = `${predictors[menu.value]}${isWeighted ? ", weighted" : ""}: ${outcomes.join(", ")}.`;
  byId("jam-links").replaceChildren(
    row ? link("Its row", jamAddress(jam, "row")) : "",
    held ? link(`View its encounters (${held})`, addressOf({ show: "trip", find: jam.name, predictor: predictors[menu.value] })) : "The trip viewer holds none of its encounters.",
  );
  byId("jam-diagram").hidden = !jam.diagram;
  document.querySelector("tr.picked")?.classList.remove("picked");
  row?.classList.add("picked");
  draw();
}

function choose(jam) {
  pick(jam);
  writeAddress(jamAddress(jam, "map").slice(1));
}

function tap(pixel) {
  const place = view.placer();
  const circle = circles.find(({ at, radius }) => apart(place(at), pixel) < Math.max(radius, 16));
  if (circle) choose(circle.jams[0]);
}

menu.replaceChildren(...predictors.map((name, number) => new Option(name, number)));
menu.onchange = () => choose(picked);
drawKey(viewer.querySelector(".key"), [
  ...Object.entries(SLICES).map(([name, colour]) => [name, (pen) => pen.mark([22, 9], 7, colour)]),
  ["none of these", (pen) => drawCircle(pen, [22, 9], LEAST_RADIUS, [0, 0, 0])],
]);
view.fit(box);
pick(picked);
followAddress(({ show, jam: name, predictor }) => {
  const jam = jams.find((one) => one.name === name);
  if (!jam || !["map", "diagram", "row"].includes(show)) return;
  if (predictors.includes(predictor)) menu.value = predictors.indexOf(predictor);
  if (!view.shows(jam.at, MOST_RADIUS)) view.centre = jam.at;
  pick(jam);
  const target = { diagram: jam.diagram && byId("jam-diagram"), row: rowOf(jam) }[show] ?? view.canvas;
  target.closest("details")?.setAttribute("open", "");
  target.scrollIntoView({ block: "center" });
});

// What happened in a scene, in words.

const OLD_FIX_S = 3;
const DOUBTED_BELOW = 90;
const isCircle = ({ radius, byRoad }) => radius && !byRoad;
const percent = (share) => `${+(100 * share).toFixed(1)}%`;
const seconds = (count) => `${+count.toFixed(1)} s`;
const sentences = (...parts) => parts.flat().filter(Boolean).join(" ");

const WHY_UNMET = {
  elsewhere: "Its route did not lead through the reported queue.",
  ended: "The trip ended before the car reached the queue.",
  gap: "The matched trace breaks off before the queue.",
  gone: "The queue was gone when the car came.",
  missed: "The car reached the reported queue, but was never inside the queue as it then stood.",
};

function ruleWords({ radius, byRoad, threshold, horizon }) {
  if (threshold >= 1) return "It never warns, since no rule kept the budget of false warnings.";
  if (byRoad) {
    const reach = `It warns of any reported queue ahead within ${Math.round(radius)} m by road`;
    return `${reach}, if the matcher's confidence in the road exceeds ${percent(threshold)}.`;
  }
  return radius
    ? `It warns of any reported queue within ${Math.round(radius)} m.`
    : `It warns when the chance of entering the queue within ${seconds(horizon)} exceeds ${percent(threshold)}.`;
}

function timingWords(scene, { warned }) {
  if (warned === null) return scene.met === null ? "No warning, and the car never met the queue." : "Never warned.";
  if (scene.met === null) return "Warned, but the car never met the queue.";
  const ahead = scene.met - warned;
  return `Warned ${seconds(Math.abs(ahead))} ${ahead < 0 ? "after" : "before"} the car met the queue.`;
}

const isReported = (scene, second) => scene.stretches(scene.feed, second).length > 0;

/** In percent, or null without a forecast. */
function queueChance(scene, predictor, second) {
  const forecast = scene.forecast(predictor, second);
  return forecast && Math.max(0, ...scene.stretches(scene.feed, second).map(({ edge }) => forecast.get(edge) ?? 0));
}

/** What was wrong with the car's idea of its position. `is` is the verb's tense. */
function positionWords(scene, predictor, second, is) {
  const fix = scene.fix(second);
  if (predictor.knowsTruth) return [];
  if (fix < 0) return [`There ${is} no fix yet.`];
  const age = second - scene.fixes.time[fix];
  const words = [age >= OLD_FIX_S && `The latest fix ${is} ${seconds(age)} old.`];
  if (isCircle(predictor)) return words;
  if (scene.fixes.edge[fix] < 0) return [...words, `The car ${is} matched to no road.`];
  const trust = scene.trust[second];
  return [
    ...words,
    scene.fixes.astray[fix] && `The car ${is} matched to an edge that is not on its route.`,
    trust < DOUBTED_BELOW && `The matcher ${is} unsure of the road, so every chance ${is} multiplied by ${trust}%.`,
  ];
}

function lateWords(scene, predictor) {
  if (predictor.threshold >= 1) return "";
  const second = Math.floor(scene.deadline);
  const [most, chance] = [scene.highest(predictor, second), queueChance(scene, predictor, second)];
  const measure = predictor.byRoad ? "that confidence, with the queue in reach," : "that chance";
  const highest = !isCircle(predictor) && most > 0 && `Up to the deadline ${measure} was at most ${most}%.`;
  if (!isReported(scene, second)) return sentences(highest, "At the deadline the car had no report of the queue.");
  const position = positionWords(scene, predictor, second, "was");
  if (predictor.radius) return sentences(highest || "At the deadline it found no queue within that reach.", position);
  if (chance === null) return sentences(highest, "At the deadline it had no forecast.", position);
  // Both figures are rounded, so the claim needs a margin.
  const leadsThere = (chance * scene.trust[second]) / 100 > 100 * predictor.threshold + 1;
  return sentences(
    highest || "Up to the deadline that chance was zero.",
    leadsThere && "The forecast did lead to the queue's road, but not into the queue within the horizon.",
    position,
  );
}

function unwarnableWords(scene) {
  return [
    "Not even the true route gives a warning in time, so this is not scored.",
    scene.deadline < 0
      ? `The trip's known path begins only ${seconds(scene.met)} before the meeting.`
      : !isReported(scene, Math.floor(scene.deadline)) && "At the deadline the car had no report of the queue.",
  ];
}

function whyWords(scene, predictor) {
  const rule = ruleWords(predictor);
  const parts = {
    false: () => [WHY_UNMET[predictor.whyUnmet], rule, ...positionWords(scene, predictor, predictor.warned, "was")],
    "too late": () => [rule, lateWords(scene, predictor)],
    unwarnable: () => unwarnableWords(scene),
    cleared: () => [WHY_UNMET[scene.whyCleared], "The true route gives a warning, so this is not scored."],
  };
  return sentences(timingWords(scene, predictor), parts[predictor.outcome]?.() ?? rule);
}

function chanceWords(scene, predictor, second) {
  if (!isReported(scene, second)) return "The car has no report of the queue.";
  if (predictor.radius) return "";
  const chance = queueChance(scene, predictor, second);
  if (chance === null) return "There is no forecast.";
  return `The forecast gives the reported queue's likeliest edge ${chance || `under ${index.leastPercent}`}%.`;
}

function nowWords(scene, predictor, second, roads) {
  const street = roads.get(scene.trueEdge(second)).street || "an unnamed road";
  const place = `Now on ${street}, on a route that is ${scene.known ? "known" : "new"} to the driver.`;
  return sentences(place, chanceWords(scene, predictor, second), positionWords(scene, predictor, second, "is"));
}

function clockWords(scene, second) {
  if (scene.met === null) return `${second} s into the scene`;
  return `${Math.abs(scene.met - second)} s ${second > scene.met ? "after" : "before"} meeting`;
}

function localTimeWords(scene, second) {
  return `${new Date(1000 * (scene.clock + second)).toISOString().slice(11, 19)} ${scene.zone}`;
}

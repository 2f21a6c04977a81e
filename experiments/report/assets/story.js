// What happened in a scene, in words.

const percent = (share) => `${+(100 * share).toFixed(1)}%`;
const seconds = (count) => `${+count.toFixed(1)} s`;

function ruleWords({ radius, threshold, horizon }) {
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

function queueChance(scene, predictor, second) {
  const forecast = scene.forecast(predictor, second);
  return Math.max(0, ...scene.stretches(scene.feed, second).map(({ edge }) => forecast.get(edge) ?? 0));
}

function lateWords(scene, predictor) {
  const second = Math.floor(scene.deadline);
  if (!scene.stretches(scene.feed, second).length) return "At the deadline the feed reported no queue.";
  if (predictor.radius) return "At the deadline the reported queue was outside the radius.";
  const most = scene.highest(predictor, second);
  const highest = `Up to the deadline that chance was ${most ? `at most ${most}%` : "zero"}.`;
  if (scene.matchedEdge(second) < 0) return `${highest} The matcher had the car on no road then.`;
  if (queueChance(scene, predictor, second) > 100 * predictor.threshold) {
    return `${highest} The forecast did lead to the queue, but not within the horizon.`;
  }
  return scene.matchedEdge(second) === scene.trueEdge(second)
    ? highest
    : `${highest} The matcher had the car on another edge than the true one then.`;
}

function falseWords(scene, predictor) {
  const ahead = new Set(scene.route.slice(scene.step[predictor.warned]));
  const words = [
    scene.stretches(scene.feed, predictor.warned).some(({ edge }) => ahead.has(edge))
      ? "Its route shared an edge with the reported queue, but the car was never inside the queue."
      : "Its route did not lead through the reported queue.",
  ];
  if (!predictor.radius && !scene.route.includes(scene.matchedEdge(predictor.warned))) {
    words.push("At the warning, the matcher had the car on an edge that it never drove.");
  }
  return words.join(" ");
}

function whyWords(scene, predictor) {
  const [timing, rule] = [timingWords(scene, predictor), ruleWords(predictor)];
  const parts = {
    false: () => [timing, falseWords(scene, predictor), rule],
    "too late": () => [timing, rule, lateWords(scene, predictor)],
    unwarnable: () => [timing, "Not even the true route gives a warning in time, so this is not counted."],
    cleared: () => [timing, "The true route gives a warning too, but the queue was gone, so this is not counted."],
  };
  return (parts[predictor.outcome]?.() ?? [timing, rule]).join(" ");
}

function nowWords(scene, predictor, second, roads) {
  const street = roads.get(scene.trueEdge(second)).street || "an unnamed road";
  const place = `Now on ${street}, on a route that is ${scene.known ? "known" : "new"} to the driver.`;
  if (!scene.stretches(scene.feed, second).length) return `${place} The feed reports no queue.`;
  if (predictor.radius) return place;
  if (!predictor.knowsTruth && scene.matchedEdge(second) < 0) return `${place} The matcher has the car on no road.`;
  return `${place} The forecast gives the reported queue's likeliest edge ${queueChance(scene, predictor, second)}%.`;
}

function clockWords(scene, second) {
  if (scene.met === null) return `${second} s into the scene`;
  return `${Math.abs(scene.met - second)} s ${second > scene.met ? "after" : "before"} meeting`;
}

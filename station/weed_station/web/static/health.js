// Alarms, each robot's state, and the quality of its link.

import { byId, element, figure, measure, moment, quiet, show, table } from "./text.js";

const STATES = {
  healthy: "Healthy",
  alarm: "Alarm",
  stopped: "Stopped",
  retired: "Retired",
  unknown: "Not known",
};
const CAUSES = {
  forged: "Damaged or forged",
  truncated: "Cut short",
  replayed: "Replayed",
  unreadable: "Too new",
  outdated: "Old key",
};

const alarm = (who, texts, state = "alarm") =>
  element("li", { class: state }, element("b", {}, who), texts.map((text) => element("p", {}, text)));

function showAlarms(alarms, hasNews) {
  show(byId("alarms"), alarms);
  document.title = `${alarms.length ? "ALARM · " : ""}${hasNews ? "ALERT · " : ""}weedscout station`;
}

export function showHealth(now) {
  const alarms = now.robots
    .filter((robot) => robot.alarms.length)
    .map((robot) => alarm(robot.name, robot.alarms, robot.state));
  if (now.receiver_fault) alarms.unshift(alarm("The station's receiver", [now.receiver_fault]));
  if (now.hears_unknown_key) {
    alarms.push(alarm("Unknown key", ["Packets come that no robot's key opens. A robot may be driving with the wrong key file."]));
  }
  if (!now.robots.length) {
    alarms.push(alarm("No robots yet", ["Add one with: weedscout station add-robot NAME --out KEYFILE"]));
  }
  showAlarms(alarms, now.news.length > 0);
  show(byId("robots"), now.robots.filter(({ state }) => state !== "retired").map(card));
  showLink(now);
}

/** `now` is the last answer, if there was one. */
export function showLoss(reason, now) {
  const robots = (now?.robots ?? []).filter(({ state }) => state !== "retired");
  const earlier = robots
    .filter((robot) => robot.alarms.length)
    .map((robot) => alarm(`${robot.name}, when last known`, robot.alarms, robot.state));
  showAlarms([alarm(reason, ["The robots' state is not known. Trying again…"]), ...earlier]);
  show(byId("robots"), robots.map((robot) => card({ ...robot, state: "unknown", silent_s: null })));
}

function card(robot) {
  const readings = [
    [robot.temperature_c, "°C"],
    [robot.humidity, "% humidity", 100],
    [robot.illuminance_lx, "lux"],
    [robot.processor_c, "°C processor"],
    [robot.free_mb, "GB free", 0.001],
  ].filter(([value]) => value !== null);
  const state = element("span", { class: "state" }, STATES[robot.state]);
  return element(
    "div",
    { class: `robot ${robot.state}` },
    element("p", {}, element("b", {}, robot.name), state),
    robot.is_armed === null ? [] : sprayer(robot),
    quiet([heard(robot), ...readings.map((reading) => measure(...reading))].join(" · ")),
  );
}

function sprayer({ is_armed, state }) {
  const text = `Sprayer ${is_armed ? "ARMED" : "disarmed"}${state === "healthy" ? "" : ", when last known"}`;
  return element("p", { class: is_armed ? "armed" : "disarmed" }, text);
}

function heard({ heard_s, silent_s }) {
  if (heard_s === null) return "Never heard";
  if (silent_s === null || silent_s >= 3600) return `Last heard ${moment(heard_s)}`;
  return `Heard ${silent_s < 120 ? `${silent_s} s` : `${Math.floor(silent_s / 60)} min`} ago`;
}

function showLink({ robots, refused_from_nobody }) {
  const signals = robots.map((robot) => [
    robot.name,
    measure(robot.rssi_dbm, "dBm"),
    measure(robot.snr_db, "dB"),
    figure(robot.packets),
    measure(robot.lost_share, "%", 100),
  ]);
  const senders = [...robots, { name: "No known robot", refused: refused_from_nobody }];
  const causes = Object.keys(CAUSES).filter((cause) => senders.some(({ refused }) => refused[cause]));
  const refusals = senders.map(({ name, refused }) => [name, ...causes.map((cause) => figure(refused[cause]))]);
  show(
    byId("link"),
    table(["Received, in all", "Last RSSI", "Last SNR", "Packets", "Lost"], signals),
    causes.length
      ? table(["Refused, in all", ...causes.map((cause) => CAUSES[cause])], refusals)
      : quiet("No packet has been refused."),
  );
}

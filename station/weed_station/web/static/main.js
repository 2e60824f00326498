// Keeps the page up to date.

import { chosenLayer, chosenPeriod, offerLayers, offerPeriods, rememberChoices } from "./choices.js";
import { showAlerts, showTotals } from "./counts.js";
import { showHealth, showLoss } from "./health.js";
import { WeedMap } from "./map.js";
import { dismissNews, newsSeenS, showNews } from "./news.js";
import { showPlots } from "./plots.js";
import { ask, oneAtATime, query } from "./server.js";
import { byId, exactTime, offer } from "./text.js";

const ASK_EVERY_MS = 3000;
const STALE_AFTER_MS = 12_000;

let now, overview, answeredMs, shown;
let hasChosenRobot = false;
const map = new WeedMap(lose);

function lose(error) {
  document.body.classList.add("lost");
  showLoss(error.message, now);
  map.showRobots((now?.robots ?? []).map((robot) =>
    robot.state === "retired" ? robot : { ...robot, state: "unknown" }));
  shown = undefined;
}

const loadNow = oneAtATime(async () => {
  now = await ask("now", { seen_s: newsSeenS() });
  answeredMs = Date.now();
  document.body.classList.remove("lost");
  byId("updated").textContent = `Updated ${exactTime(answeredMs / 1000)}`;
  byId("logout").hidden = !now.has_login;
  showHealth(now);
  showNews(now.news);
  map.showRobots(now.robots);
  offerPeriods(now);
  offer(byId("plotted"), now.robots.map(({ id, name }) => [String(id), name]));
  byId("plotted").hidden = !now.robots.length;
  const wanted = JSON.stringify([now.revision, chosenPeriod(now)]);
  if (wanted !== shown) {
    shown = wanted;
    loadOverview();
  }
}, lose);

const loadOverview = oneAtATime(async () => {
  const period = chosenPeriod(now);
  const answer = await ask("overview", period);
  if (`${query(period)}` !== `${query(chosenPeriod(now))}`) return;
  overview = answer;
  offerLayers(overview.totals);
  map.showPeriod(period, overview);
  showTotals(overview);
  showAlerts(overview);
  linkDownloads();
  if (!hasChosenRobot && overview.busy_robot) byId("plotted").value = overview.busy_robot;
  loadPlots();
}, lose);

const loadPlots = oneAtATime(async () => {
  const robot = byId("plotted").value;
  showPlots(robot ? await ask("plots", { ...chosenPeriod(now), robot }) : undefined);
}, lose);

function linkDownloads() {
  for (const link of byId("downloads").children) {
    const layer = link.dataset.name.startsWith("cells") ? chosenLayer() : {};
    const zone = { utc_offset_s: -60 * new Date().getTimezoneOffset() };
    link.href = `download/${link.dataset.name}?${query({ ...chosenPeriod(now), ...layer, ...zone })}`;
  }
}

function changePeriod() {
  hasChosenRobot = false;
  rememberChoices();
  map.startAnew();
  return loadOverview();
}

byId("period").onchange = byId("day").onchange = changePeriod;
byId("layer").onchange = () => {
  rememberChoices();
  map.changeLayer();
  linkDownloads();
};
byId("plotted").onchange = () => {
  hasChosenRobot = true;
  loadPlots();
};
byId("dismiss-news").onclick = () => dismissNews(now.news);
byId("show-news").onclick = async () => {
  const firstS = Math.min(...now.news.map(({ first_s }) => first_s));
  const holdsNews = ({ from_s = -Infinity, to_s = Infinity, run }) =>
    !run && from_s <= firstS && now.latest_s < to_s;
  if (!holdsNews(chosenPeriod(now))) {
    ["latest", "7", "all"].some((choice) => {
      byId("period").value = choice;
      return holdsNews(chosenPeriod(now));
    });
    await changePeriod();
  }
  dismissNews(now.news);
  byId("watch").scrollIntoView();
};
byId("alerts").onclick = ({ target }) => {
  if (target.matches("button")) map.goTo(overview.alerts[target.value]);
};

// A phone that wakes shows what it had before it slept.
function poll() {
  if (Math.abs(Date.now() - answeredMs) > STALE_AFTER_MS && !document.body.matches(".lost")) {
    lose(new Error("This page is out of date."));
  }
  loadNow();
}
document.addEventListener("visibilitychange", () => document.hidden || poll());
// In a hidden tab the browser slows timers, which is no reason for an alarm.
setInterval(() => (document.hidden ? loadNow() : poll()), ASK_EVERY_MS);
poll();

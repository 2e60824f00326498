// The weed map: which field it shows, and fetching the cells in view.

import { chosenLayer } from "./choices.js";
import { watchGestures } from "./gestures.js";
import { showLegend, showNotes, showScale } from "./legend.js";
import { paint } from "./painting.js";
import { ask, oneAtATime } from "./server.js";
import { findTapped, tapAgain, tappedAlert } from "./tapping.js";
import { byId, length, offer, show } from "./text.js";
import { View } from "./view.js";

const SETTLE_MS = 150;
const [AROUND_ALERT_M, AROUND_ROBOT_M] = [20, 100];
const isPlaced = ({ latitude }) => latitude !== null;
const around = (point, sizeM) => ({ ...point, width_m: sizeM, height_m: sizeM });

export class WeedMap {
  #view = new View(byId("map").querySelector("canvas"));
  #scene = { sheets: [], limits: [], alerts: [], tracks: [], robots: [], ofTiles: false };
  #robots = [];
  #period;
  #overview;
  #place;
  // Until the user moves the map, it keeps the whole field in view as that grows.
  #isFitted = true;
  #timer;
  #frame;

  constructor(onError) {
    this.load = oneAtATime(() => this.#load(), onError);
    const view = this.#view;
    const zoom = (factor) => {
      const middle = [view.width / 2, view.height / 2];
      this.#move(middle, middle, factor);
      this.load();
    };
    watchGestures(view.canvas, {
      move: (...step) => this.#move(...step),
      tap: (point) => this.#tap(findTapped(view, this.#scene, point)),
    });
    byId("closer").onclick = () => zoom(2);
    byId("further").onclick = () => zoom(0.5);
    byId("fit").onclick = () => this.#refit(this.#place);
    byId("markers").onchange = () => this.#showMarkers();
    byId("place").onchange = () => this.#refit(this.#overview.places[byId("place").value]);
    new ResizeObserver(() => {
      view.measure();
      if (this.#overview) this.#settle();
    }).observe(view.canvas);
  }

  startAnew() {
    [this.#place, this.#isFitted, this.#scene.sheets] = [undefined, true, []];
    this.#tap(undefined);
  }

  changeLayer() {
    this.#scene.sheets = [];
    this.#tap(undefined);
    this.load();
  }

  showRobots(robots) {
    this.#robots = robots.filter(({ state }) => state !== "retired");
    // One that has lost its fix stays where it was last placed.
    const lastPoint = ({ id }) =>
      this.#scene.tracks.find(({ robot }) => robot === id)?.points.find(isPlaced);
    this.#scene.robots = this.#robots
      .map((robot) => (isPlaced(robot) ? robot : { ...robot, ...lastPoint(robot) }))
      .filter(isPlaced);
    this.#paintSoon();
  }

  showPeriod(period, overview) {
    [this.#period, this.#overview] = [period, overview];
    this.#scene.tracks = overview.tracks;
    this.#showMarkers();
    this.showRobots(this.#robots);
    const { places } = overview;
    offer(byId("place"), places.map((place, n) => [
      String(n),
      `Field ${n + 1}: ${length(place.width_m)} × ${length(place.height_m)}${place.of_tiles ? ", tiles" : ""}`,
    ]));
    byId("place").hidden = places.length < 2;
    // The fields' order changes as runs begin, so the one in view is found again by its position.
    this.#choose(this.#place ? this.#nearest(this.#place, this.#place.of_tiles) : places[0]);
    this.load();
  }

  goTo(alert) {
    this.#choose(this.#nearest(alert, this.#scene.ofTiles));
    this.#isFitted = false;
    this.#view.fit(around(alert, AROUND_ALERT_M + 2 * alert.radius_m));
    this.#tap(tappedAlert(alert));
    byId("map").scrollIntoView({ block: "nearest" });
    this.load();
  }

  #showMarkers() {
    const placed = this.#overview.alerts.filter(isPlaced);
    byId("markers-choice").hidden = !placed.length;
    this.#scene.alerts = byId("markers").checked ? placed : [];
    showLegend(this.#scene);
    this.#paintSoon();
  }

  #nearest({ latitude, longitude }, ofTiles) {
    const cost = (place) =>
      Math.hypot(place.latitude - latitude, place.longitude - longitude) +
      (place.of_tiles === ofTiles ? 0 : 0.003);
    return [...this.#overview.places].sort((one, other) => cost(one) - cost(other))[0];
  }

  #choose(place) {
    this.#place = place;
    byId("place").value = this.#overview.places.indexOf(place);
  }

  #refit(place) {
    [this.#place, this.#isFitted] = [place, true];
    this.#tap(undefined);
    this.load();
  }

  #move(from, to, factor) {
    this.#isFitted = false;
    this.#view.move(from, to, factor);
    this.#settle();
  }

  #settle() {
    this.#paintSoon();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.load, SETTLE_MS);
  }

  #tap(tapped) {
    this.#scene.tapped = tapped;
    byId("tapped").hidden = !tapped;
    show(byId("tapped"), tapped?.lines ?? []);
    this.#paintSoon();
  }

  async #load() {
    clearTimeout(this.#timer);
    if (!this.#overview) return;
    const [scene, view, layer] = [this.#scene, this.#view, chosenLayer()];
    const marker = this.#overview.alerts.find(isPlaced) ?? scene.robots[0];
    const home = this.#place ?? (marker && around(marker, AROUND_ROBOT_M));
    byId("map").hidden = !home;
    byId("legend").hidden = !this.#place;
    let answer;
    if (home) {
      view.measure();
      const asked = this.#isFitted ? new View(view.canvas).fit(home) : view;
      const ofTiles = Boolean(home.of_tiles);
      const wanted = { ...this.#period, ...layer, of_tiles: ofTiles };
      answer = await ask("map", { ...wanted, ...asked.asQuery() });
      if (this.#isFitted && asked !== view) view.fit(home).closeIn(answer.sheets);
      const { sheets, limits, cover_limits: coverLimits } = answer;
      Object.assign(scene, { sheets, limits, coverLimits, ofTiles });
      if (scene.tapped?.sheet) this.#tap(tapAgain(view, scene));
      showLegend(scene);
      this.#paint();
    }
    showNotes(this.#overview, answer);
  }

  #paintSoon() {
    this.#frame ??= requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    paint(this.#view, this.#scene);
    showScale(this.#view);
  }
}

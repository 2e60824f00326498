// Totals and alerts.

import { geoLink, kindName } from "./names.js";
import { byId, counted, element, figure, length, moment, quiet, show, swatch, table } from "./text.js";

const UNITS = [[false, "Plants"], [true, "Tiles"], [null, "Plants or tiles"]];

export function showTotals({ totals, has_more_totals }) {
  const tables = UNITS.map(([ofTiles, unit]) => {
    const kinds = totals.filter((kind) => kind.of_tiles === ofTiles);
    const weeds = kinds.filter(({ role }) => role === "weed");
    const rows = [...weeds, ...kinds.filter(({ role }) => role !== "weed")].map((kind) => [
      [swatch("dot", kind.colour), kindName(kind)],
      figure(kind.total),
    ]);
    const sum = weeds.reduce((count, kind) => count + kind.total, 0);
    const isOpen = kinds.some(({ label }) => label === "unknown");
    const weedCount = isOpen ? (sum ? `at least ${figure(sum)}` : "not known") : figure(sum);
    const all = ["All weeds", weedCount].map((text) => element("b", {}, text));
    return kinds.length > 0 && table(["Species", unit], [all, ...rows]);
  });
  const note = has_more_totals
    ? "The rarest species are only in the download."
    : "Ground that several runs mapped counts once, as the newest saw it.";
  show(byId("totals"), tables, quiet(totals.length ? note : "Nothing counted in this period."));
}

export function describeAlert(alert) {
  const certainty = { suspected: "suspected", weed: "sure" }[alert.role];
  return [
    element("p", {}, element("b", {}, alert.label ?? "Not named yet"),
      ` × ${figure(alert.count)}`, certainty && `, ${certainty}`),
    quiet([moment(alert.time_s), alert.robot].filter(Boolean).join(", ")),
    alert.radius_m !== null && quiet(alert.latitude === null
      ? "Their own alerts are on their way."
      : `Their places are on their way. All lie within ${length(alert.radius_m)} of`),
    alert.latitude === null ? quiet("No position") : geoLink(alert),
  ];
}

export function showAlerts({ alerts, has_more_alerts }) {
  const items = alerts.map((alert, number) =>
    element("li", {}, element("div", {}, describeAlert(alert)),
      alert.latitude !== null && element("button", { value: number }, "On map")));
  const count = counted(alerts.length, "alert");
  const summary = has_more_alerts ? `The newest ${count}; the download has all.` : count;
  const scrolled = byId("alerts").querySelector("ul")?.scrollTop ?? 0;
  show(byId("alerts"), quiet(alerts.length ? summary : "None in this period."), element("ul", {}, items));
  byId("alerts").querySelector("ul").scrollTop = scrolled;
}

// Watch-list alerts that have come since the user last dismissed any, whatever the period.

import { kindName } from "./names.js";
import { byId, element, figure, show } from "./text.js";

const KEY = "weedscout alerts seen";
let seenS;
try {
  seenS = localStorage.getItem(KEY) ?? undefined;
} catch {
  // Where storage is blocked, a reload announces them again.
}

export const newsSeenS = () => seenS;

export function showNews(news) {
  byId("news").hidden = !news.length;
  const kinds = news.map((kind) => `${kindName(kind)}\u00a0×\u00a0${figure(kind.count)}`);
  show(byId("news-text"), element("b", {}, "New watch-list alerts: "), element("span", {}, kinds.join(", ")));
}

export function dismissNews(news) {
  seenS = Math.max(...news.map(({ heard_s }) => heard_s));
  showNews([]);
  try {
    localStorage.setItem(KEY, seenS);
  } catch {
    // As above.
  }
}

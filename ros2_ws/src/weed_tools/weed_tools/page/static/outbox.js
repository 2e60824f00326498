// This phone's changes. They wait here, also through a reload, until the server has saved them.

import { complain, sleep } from "./actions.js";
import { NoAnswer, tell } from "./server.js";

const RETRY_MS = 1000;
const MAX_UNDONE = 200;
const OPPOSITE = { tap: "erase", erase: "tap" };

// A change is { name: "tap" or "erase", tap }. A step is the changes of one press.
const kept = JSON.parse(sessionStorage.getItem("taps")) ?? { waiting: [], steps: [] };
let isSending = false;
let listener;

export const isSame = (a, b) => ["photo", "x", "y", "label"].every((key) => a[key] === b[key]);
export const waitingChanges = () => kept.waiting;
export const canUndo = () => kept.steps.length > 0;
export const isOwn = (tap) => kept.steps.flat().some((one) => one.name === "tap" && isSame(one.tap, tap));
export const isSaved = async () => {
  while (isSending) await sleep(RETRY_MS / 20);
};

/** `onChange(change, answer)` is called with both once a change is saved, and else with neither. */
export function watchOutbox(onChange) {
  listener = onChange;
  send();
}

export function change(step) {
  kept.steps = [...kept.steps, step].slice(-MAX_UNDONE);
  send(step);
}

/** Takes back this phone's last step, whatever others have done since. Gives one of its taps. */
export function undo() {
  const step = kept.steps.pop();
  send(step.map(({ name, tap }) => ({ name: OPPOSITE[name], tap })).reverse());
  return step[0].tap;
}

export function forgetSteps() {
  kept.steps = [];
  changed();
}

function changed(...news) {
  sessionStorage.setItem("taps", JSON.stringify(kept));
  listener(...news);
}

async function send(changes = []) {
  kept.waiting.push(...changes);
  changed();
  if (isSending) return;
  isSending = true;
  while (kept.waiting.length) {
    const [next] = kept.waiting;
    let news = [];
    try {
      news = [next, await tell(next.name, next.tap)];
    } catch (error) {
      if (error instanceof NoAnswer) {
        await sleep(RETRY_MS);
        continue;
      }
      complain(error);
      const isOther = (one) => one.name !== next.name || !isSame(one.tap, next.tap);
      kept.steps = kept.steps.map((step) => step.filter(isOther)).filter((step) => step.length);
    }
    kept.waiting.shift();
    changed(...news);
  }
  isSending = false;
}

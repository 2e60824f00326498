// Buttons that ask the server for something, and the messages and dialogs that go with them.

import { byId } from "./text.js";

const GOOD_NEWS_MS = 4000;
const BAD_NEWS_MS = 12000;
let timer;

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export function say(text, isBad = false) {
  const box = byId("message");
  Object.assign(box, { textContent: text && sentence(text), hidden: !text, className: isBad ? "bad" : "" });
  clearTimeout(timer);
  timer = setTimeout(() => (box.hidden = true), isBad ? BAD_NEWS_MS : GOOD_NEWS_MS);
}
byId("message").onclick = () => say("");

export const complain = (error) => say(error.message, true);

/** A second press does nothing until `act` has ended. */
export function onPress(button, act) {
  let isBusy = false;
  button.onclick = async () => {
    if (isBusy) return;
    isBusy = true;
    await act().catch(complain);
    isBusy = false;
  };
}

export function confirmed(id) {
  const dialog = byId(id);
  dialog.querySelector("form").reset();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

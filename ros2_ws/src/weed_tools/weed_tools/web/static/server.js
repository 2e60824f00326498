// Asking the server, and knowing when it does not answer.

const TIMEOUT_MS = 8000;
let waiting = 0;

/** The request may or may not have arrived. */
export class NoAnswer extends Error {
  message = `This page cannot reach ${document.body.dataset.server}.`;
}

export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined));

/** `read` turns the response into the result. */
export async function request(url, read, options = {}, timeoutMs = TIMEOUT_MS) {
  let response, answer;
  try {
    response = await fetch(url, { signal: AbortSignal.timeout(timeoutMs), ...options });
    if (response.status === 401) location.assign("login");
    answer = await (response.ok ? read(response) : response.json());
  } catch {
    throw new NoAnswer();
  }
  if (!response.ok) throw answer.detail ? new Error(answer.detail) : new NoAnswer();
  return answer;
}

const asJson = (response) => response.json();
const POST = { method: "POST", headers: { "Content-Type": "application/json" } };

export const ask = (name, values = {}) => request(`api/${name}?${query(values)}`, asJson);

export const tell = (name, values = {}, timeoutMs = TIMEOUT_MS) =>
  request(`api/${name}`, asJson, { ...POST, body: JSON.stringify(values) }, timeoutMs);

/** Runs `work` once at a time. Calls that come meanwhile lead to one more run. */
export function oneAtATime(work, onError) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    document.body.setAttribute("aria-busy", ++waiting > 0);
    while (isWanted) {
      isWanted = false;
      await work().catch(onError);
    }
    isRunning = false;
    document.body.setAttribute("aria-busy", --waiting > 0);
  };
}

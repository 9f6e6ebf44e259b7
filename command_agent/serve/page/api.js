// Talking to the server. The token stays in the open tabs, and leaves the address bar at once.

import { parse, stringify } from "./json.js";

const ASK_TABS_MILLISECONDS = 400;
const PROGRESS_MILLISECONDS = 200;

/** `acted`: this tab has done something. `token`: another tab gave one. */
export const bus = new EventTarget();

const tabs = new BroadcastChannel("token");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

tabs.onmessage = ({ data }) => {
  if (data === null) return sessionStorage.token && tabs.postMessage(sessionStorage.token);
  if (sessionStorage.token) return;
  sessionStorage.token = data;
  bus.dispatchEvent(new Event("token"));
};

/** From the link or, for a tab that was opened from another, from that one. */
export async function takeToken() {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/chat");
  } else if (!sessionStorage.token) {
    tabs.postMessage(null);
    await pause(ASK_TABS_MILLISECONDS);
  }
}

function unreachable() {
  throw new Error("The server cannot be reached.");
}

/** Throws an error that has the reply's `status` and fields; with no reply, it has no `status`. */
export async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(unreachable);
  if (response.ok) return response;
  const content = await response.json().catch(() => ({ error: "The server failed. Its terminal says why." }));
  const message = response.status === 401 ? "The server has another token now. Open the new link that it printed." : content.error;
  throw Object.assign(new Error(message), content, { status: response.status });
}

export async function api(path, body, method = body ? "POST" : "GET") {
  const response = await request(path, { method, headers: { "Content-Type": "application/json" }, body: stringify(body) });
  return response.text().then(parse).catch(unreachable);
}

/** Post, and pass the events that this causes to `hear`. They are polled, since a browser allows few open streams. */
export async function post(path, body, hear) {
  const tag = crypto.randomUUID();
  let isOpen = true;
  async function follow(after) {
    await pause(PROGRESS_MILLISECONDS);
    const news = isOpen && (await api(`progress?tag=${tag}&after=${after}`).catch(() => null));
    if (!isOpen) return;
    news?.events.forEach(hear);
    follow(news?.latest ?? after);
  }
  follow(0);
  return api(path, { ...body, tag }).finally(() => (isOpen = false));
}

/** Call `refresh` whenever a run may have changed, while the node is on the page. */
export function keepFresh(node, refresh) {
  node.classList.add("live");
  // A failure shows in the page's banner, and what is on the page stays.
  node.addEventListener("refresh", () => refresh().catch(() => {}));
  return node;
}

// The token stays in this tab, and leaves the address bar at once.

import { parse, stringify } from "./json.js";

export const bus = new EventTarget();

export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  sessionStorage.token = location.hash.slice("#token=".length);
  history.replaceState(null, "", "#/chat");
}

const authorization = () => ({ Authorization: `Bearer ${sessionStorage.token ?? ""}` });

function unreachable() {
  throw new Error("The server cannot be reached.");
}

/** Throws an error that has the reply's `status` and fields; with no reply, it has no `status`. */
export async function api(path, body, method = body ? "POST" : "GET") {
  const headers = { ...authorization(), "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: stringify(body) }).catch(unreachable);
  const failed = () => ({ error: "The server failed. Its terminal says why." });
  const content = await response.text().then(parse).catch(response.ok ? unreachable : failed);
  if (!response.ok) throw Object.assign(new Error(content.error), content, { status: response.status });
  return content;
}

// EventSource cannot send a header, and a token in a query would end up in logs.
async function readEvents() {
  const response = await fetch("api/events", { headers: authorization() });
  if (!response.ok) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const messages = (rest + chunk.value).split("\n\n");
    rest = messages.pop();
    for (const message of messages.filter((text) => text.startsWith("data: "))) {
      bus.dispatchEvent(new CustomEvent("event", { detail: JSON.parse(message.slice("data: ".length)) }));
    }
  }
}

export function listen() {
  const again = () => setTimeout(listen, 1000);
  readEvents().then(again, again);
}

// What the stored commands have done and saved, as bars.

import { api } from "./api.js";
import { counted, el } from "./dom.js";

export async function statsView() {
  const rows = await api("stats");
  if (!rows.length) return el("p.empty", "No stored command has run yet.");
  const total = (key) => rows.reduce((sum, row) => sum + row[key], 0);
  const most = Math.max(1, ...rows.map((row) => row.uses));
  const tile = (key, label) => el("div.card", el("b", total(key).toLocaleString()), el("small", label));
  function bar(kind, count) {
    const node = el(`span.${kind}`);
    node.style.width = `${(100 * count) / most}%`;
    return node;
  }
  function line({ name, uses, failures, saved_calls }) {
    const words = [counted(uses, "use"), failures && `${failures} failed`, saved_calls && `${counted(saved_calls, "model call")} saved`];
    return el(
      "li",
      el("div.row", el("a", { href: `#/commands/${encodeURIComponent(name)}` }, name), el("small.end", words.filter(Boolean).join(" · "))),
      el("div.bar", bar("stored", uses - failures), bar("failed", failures)),
    );
  }
  const tiles = [tile("uses", "uses"), tile("failures", "failed"), tile("saved_calls", "model calls saved"), tile("saved_tokens", "tokens saved")];
  return el("div.stack.narrow", el("h1", "Stats"), el("div.tiles", tiles), el("ol.card.stack.bars", rows.map(line)));
}

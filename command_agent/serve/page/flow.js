// A command's data flow: a line for each node, and an arc from each value to what reads it.

import { el } from "./dom.js";

const ROW = 46;
const GUTTER = 72;

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// An input stands just above its first reader, which keeps the arcs short.
function arranged(nodes, edges) {
  const places = new Map(nodes.map((node, index) => [node.id, index]));
  const place = ({ id, kind }) => {
    const first = kind === "input" && edges.find((edge) => edge.source === id);
    return first ? places.get(first.target) - 0.5 : places.get(id);
  };
  return nodes.toSorted((one, other) => place(one) - place(other));
}

export function showFlow({ nodes: inFileOrder, edges }) {
  const nodes = arranged(inFileOrder, edges);
  const heights = new Map(nodes.map((node, index) => [node.id, (index + 0.5) * ROW]));
  const picture = svg("svg", { width: GUTTER + 8, height: nodes.length * ROW, "aria-hidden": true });
  const arcs = edges.map(({ source, target }) => {
    const [from, to] = [heights.get(source), heights.get(target)];
    const bend = GUTTER - Math.min(GUTTER * 1.3, 8 + Math.abs(to - from) * 0.36);
    return svg("path", { d: `M${GUTTER} ${from}C${bend} ${from} ${bend} ${to} ${GUTTER} ${to}` });
  });
  const dots = nodes.map((node) => svg("circle", { cx: GUTTER, cy: heights.get(node.id), r: 5, class: node.kind }));
  picture.append(...arcs, ...dots);

  const light = (id) =>
    edges.forEach((edge, index) => arcs[index].classList.toggle("lit", [edge.source, edge.target].includes(id)));
  const readBy = Map.groupBy(edges, (edge) => edge.target);
  const lines = nodes.map((node) => {
    const reads = (readBy.get(node.id) ?? []).map((edge) => `${edge.label} ← ${edge.reference}`.trim()).join(",  ");
    return el(
      node.group ? "li.inner" : "li",
      { onmouseenter: () => light(node.id), onmouseleave: () => light(null) },
      el("div", el("b", node.name), node.detail ? el("code", node.detail) : el("small", node.kind)),
      reads && el("small", reads),
    );
  });
  return el("div.flow.scroll", picture, el("ol", lines));
}

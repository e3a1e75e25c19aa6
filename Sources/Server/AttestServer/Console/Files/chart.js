// A bar for each step of the history, split by what became of its requests.

import { element, quiet } from "./dom.js";
import { amount, time } from "./format.js";

const parts = [
  { label: "Verified", colour: "good" },
  { label: "Would be denied", colour: "warn" },
  { label: "Denied", colour: "bad" },
  { label: "Served for another reason", colour: "rest" },
];
const height = 100;

/**
 * The counts of `parts`. A request that was denied is not counted again as one that would be.
 * @param {HistoryPoint} point
 */
function split(point) {
  const [verified, denied] = [Number(point.verified ?? 0), Number(point.denied ?? 0)];
  const wouldDeny = Math.max(0, Number(point.wouldDeny ?? 0) - denied);
  return [verified, wouldDeny, denied, Number(point.requests ?? 0) - verified - wouldDeny - denied];
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {HistoryPoint} point
 * @param {number} position
 * @param {number} peak
 */
function bar(point, position, peak) {
  const counts = split(point);
  const summary = parts.map(({ label }, part) => `${label}: ${amount(counts[part])}`);
  const group = shape("g", {}, shape("title", {}, [time(point.start), ...summary].join("\n")));
  let top = height;
  counts.forEach((count, part) => {
    if (count <= 0) return;
    const size = (height * count) / peak;
    top -= size;
    group.append(shape("rect", { class: parts[part].colour, x: position + 0.1, width: 0.8, y: top, height: size }));
  });
  return group;
}

/**
 * @param {RequestHistory} history
 * @param {number} seconds How far back the chart goes.
 * @returns {Child[]}
 */
export function chart({ step, points = [] }, seconds) {
  if (points.length === 0) return [quiet("There were no requests in this time.")];
  const stepLength = 1000 * Number.parseFloat(step);
  const steps = (1000 * seconds) / stepLength + 1;
  // This computer's clock may be behind the server's.
  const last = Math.max(Math.floor(Date.now() / stepLength) * stepLength, Date.parse(points[points.length - 1].start));
  const first = last - 1000 * seconds;
  const peak = topOfScale(Math.max(...points.map((point) => Number(point.requests ?? 0))));
  const totals = parts.map((_, part) => points.reduce((sum, point) => sum + split(point)[part], 0));
  const legend = parts.map(({ label, colour }, part) =>
    element("span", {}, element("span", { class: colour }, "■ "), `${label}: ${amount(totals[part])}`),
  );
  const frame = {
    class: "chart",
    viewBox: `0 0 ${steps} ${height}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  const bars = points.map((point) => bar(point, (Date.parse(point.start) - first) / stepLength, peak));
  const shares = [1, 0.5, 0];
  const lines = shares.map((share) => shape("line", { x2: steps, y1: height * share, y2: height * share }));
  const labels = shares.map((share) => element("span", {}, amount(peak * share)));
  const captions = [time(first), `Requests in ${stepLength === 60_000 ? "a minute" : "an hour"}`, "now"];
  return [
    element("p", { class: "row" }, ...legend),
    element(
      "div",
      { class: "plot quiet" },
      element("div", { class: "scale", "aria-label": "Scale" }, ...labels),
      shape("svg", frame, ...lines, ...bars),
      element("div", { class: "row spread" }, ...captions.map((text) => element("span", {}, text))),
    ),
  ];
}

/**
 * A round number at or above the highest bar, whose half is round too.
 * @param {number} highest
 */
function topOfScale(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, highest)));
  return magnitude * 2 * Math.ceil(Math.max(1, highest) / magnitude / 2);
}

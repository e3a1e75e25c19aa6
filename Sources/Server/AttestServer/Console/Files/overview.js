// Whether an app is safe to enforce, and what has become of its requests.

import { call, context, may } from "./api.js";
import { chart } from "./chart.js";
import { address, element, loading, outside, quiet, section, table, tabs } from "./dom.js";
import { amount, percent, reasonName, share } from "./format.js";

const day = 86400;
/** @type {Record<string, {label: string, seconds: number}>} */
const ranges = {
  hour: { label: "An hour", seconds: 3600 },
  day: { label: "A day", seconds: day },
  month: { label: "30 days", seconds: 30 * day },
};
const threshold = 0.02;
const mostReleases = 20;

/** @param {string} app */
export function readinessOf(app) {
  return call("RolloutService/GetReadiness", { app, window: "3600s", threshold });
}

/**
 * @param {Place} place
 * @returns {Child[]}
 */
export function overview({ app, query }) {
  const range = Object.keys(ranges).find((name) => name === query.get("range")) ?? "hour";
  const action = query.get("action") ?? "";
  // A day of failures is much more to read than a month of the chart, so it is read only on request.
  const failuresRange = query.get("failures") === "day" ? "day" : "hour";
  return [
    element("h1", {}, `Overview of ${app}`),
    may("RolloutService/GetReadiness") && loading("Safe to enforce?", () => readiness(app, range)),
    may("RolloutService/GetHistory") && loading("Requests", () => requests(app, range, action)),
    may("RolloutService/GetStats") && loading("Failures", () => failures(app, range, action, failuresRange)),
  ];
}

/** @param {ActionReadiness | undefined} row */
function verdict(row) {
  if (!row) return element("span", { class: "quiet" }, "No requests");
  const isSafe = Number(row.wouldDeny ?? 0) < threshold * Number(row.requests);
  return element("strong", { class: isSafe ? "good" : "warn" }, isSafe ? "Safe" : "Not safe");
}

/**
 * @param {string} app
 * @param {string} range
 */
async function readiness(app, range) {
  const [judgement, policies] = await Promise.all([
    readinessOf(app),
    may("RolloutService/GetPolicy") ? call("RolloutService/GetPolicy", { app }) : undefined,
  ]);
  const { ready, actions = [], advice = [] } = judgement;
  const names = new Set([...actions, ...(policies?.actions ?? [])].map(({ action }) => action ?? ""));
  const rows = [...names].map((name) => {
    const row = actions.find(({ action }) => (action ?? "") === name);
    const own = policies?.actions?.find(({ action }) => action === name) ?? policies?.policy;
    const enforced = Math.min(own?.enforcePercent ?? 0, policies?.policy.enforcePercent ?? 0);
    return [
      name ? element("a", { href: address(app, "overview", { range, action: name }) }, name) : "(no action)",
      verdict(row),
      policies ? percent(enforced) : "–",
      amount(row?.requests),
      share(row?.wouldDeny, row?.requests),
      reasonName(row?.mainReason),
    ];
  });
  const shown = section(
    ready ? "Enforcement can be raised" : "Do not raise enforcement yet",
    element("ul", {}, ...advice.map((sentence) => element("li", {}, outside(sentence)))),
    table(
      ["Action", "In the past hour", "Enforced", "Requests", "Would be denied", "Main reason"],
      rows,
      "There were no requests.",
    ),
  );
  shown.className = ready ? "ready" : "unready";
  return shown;
}

/**
 * @param {string} app
 * @param {string} range
 * @param {string} action
 */
async function requests(app, range, action) {
  const { seconds } = ranges[range];
  const history = await call("RolloutService/GetHistory", { app, action, window: `${seconds}s` });
  const choices = tabs(
    "Time",
    Object.entries(ranges).map(([name, { label }]) => [
      label,
      address(app, "overview", { range: name, action }),
      name === range,
    ]),
  );
  if (action) choices.append(element("a", { href: address(app, "overview", { range }) }, "All actions"));
  return section(action ? `Requests for ${action}` : "Requests", choices, ...chart(history, seconds));
}

/**
 * The largest sum comes first.
 * @param {Outcome[]} rows
 * @param {(row: Outcome) => string} label
 */
function sums(rows, label) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const row of rows) totals.set(label(row), (totals.get(label(row)) ?? 0) + Number(row.count ?? 0));
  return new Map([...totals].sort((left, right) => right[1] - left[1]));
}

/** @param {Outcome} row */
function releaseOf(row) {
  return row.clientVersion ?? "";
}

/**
 * @param {string} app
 * @param {string} range
 * @param {string} action
 * @param {string} ownRange
 */
async function failures(app, range, action, ownRange) {
  const { seconds } = ranges[ownRange];
  const request = { app, window: `${seconds}s`, byAction: action !== "", byClientVersion: true };
  const outcomes = (await call("RolloutService/GetStats", request)).outcomes ?? [];
  const all = outcomes.filter((row) => row.call !== "Challenge" && (row.action ?? "") === action);
  const failed = all.filter((row) => row.reason !== "REASON_OK");
  const byReason = [...sums(failed, (row) => row.reason)].map(([reason, count]) => [
    reasonName(reason),
    amount(count),
    context.advice[reason],
  ]);
  const requestsByRelease = sums(all, releaseOf);
  const byRelease = [...sums(failed, releaseOf)].slice(0, mostReleases).map(([release, count]) => {
    const [reason] = sums(
      failed.filter((row) => releaseOf(row) === release),
      (row) => row.reason,
    ).keys();
    const name = release ? outside(release) : "(not given)";
    return [name, share(count, requestsByRelease.get(release)), reasonName(reason), context.advice[reason]];
  });
  return section(
    "Failures",
    tabs(
      "Time of the failures",
      ["hour", "day"].map((name) => [
        `The past ${name}`,
        address(app, "overview", { range, action, failures: name }),
        name === ownRange,
      ]),
    ),
    quiet("These include enrolments."),
    table(["Reason", "Count", "Cause and cure"], byReason, "Nothing has failed."),
    failed.length > 0 && element("br"),
    failed.length > 0 && table(["Release", "Failing", "Main reason", "Cause and cure"], byRelease, ""),
  );
}

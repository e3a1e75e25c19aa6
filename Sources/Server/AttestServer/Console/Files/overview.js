// Whether an app is safe to enforce, and what has become of its requests.

import { call, context, may } from "./api.js";
import { chart } from "./chart.js";
import { address, element, loading, outside, prose, quiet, section, table, tabs } from "./dom.js";
import { amount, reasonName, share } from "./format.js";
import { quotasOfApp } from "./quotas.js";
import { readiness } from "./readiness.js";

/** @typedef {(changes: Record<string, string>) => string} Link The overview's address with these changes. */

const day = 86400;
/** @type {Record<string, {label: string, seconds: number}>} */
const ranges = {
  hour: { label: "An hour", seconds: 3600 },
  day: { label: "A day", seconds: day },
  month: { label: "30 days", seconds: 30 * day },
};
const mostReleases = 20;

/**
 * @param {Place} place
 * @returns {Child[]}
 */
export function overview({ app, query }) {
  const range = Object.keys(ranges).find((name) => name === query.get("range")) ?? "hour";
  const action = query.get("action") ?? "";
  // A day of failures is much more to read than a month of the chart, so it is read only on request.
  const failuresRange = query.get("failures") === "day" ? "day" : "hour";
  /** @type {Link} */
  const link = (changes) => address(app, "overview", { ...Object.fromEntries(query), ...changes });
  return [
    element("h1", {}, `Overview of ${app}`),
    may("RolloutService/GetReadiness") && loading("Safe to enforce?", () => readiness(app, query.get("window"), link)),
    may("QuotaService/GetQuotas") && loading("Quotas", () => quotasOfApp(app)),
    may("RolloutService/GetHistory") && loading("Requests", () => requests(app, range, action, link)),
    may("RolloutService/GetStats") && loading("Failures", () => failures(app, failuresRange, action, link)),
  ];
}

/**
 * @param {string} app
 * @param {string} range
 * @param {string} action
 * @param {Link} link
 */
async function requests(app, range, action, link) {
  const { seconds } = ranges[range];
  const history = await call("RolloutService/GetHistory", { app, action, window: `${seconds}s` });
  const choices = tabs(
    "Time",
    Object.entries(ranges).map(([name, { label }]) => [label, link({ range: name }), name === range]),
  );
  if (action) choices.append(element("a", { href: link({ action: "" }) }, "All actions"));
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

/**
 * A row for each label: its requests, the share that fails, and the commonest reason with its cure.
 * @param {Outcome[]} outcomes
 * @param {(row: Outcome) => string} label
 * @param {string} whenEmpty
 */
function breakdown(outcomes, label, whenEmpty) {
  const failed = outcomes.filter((row) => row.reason !== "REASON_OK");
  const [requests, failures] = [sums(outcomes, label), sums(failed, label)];
  const mostFailingFirst = [...new Set([...failures.keys(), ...requests.keys()])].slice(0, mostReleases);
  return mostFailingFirst.map((name) => {
    const own = failed.filter((row) => label(row) === name);
    const [reason] = sums(own, (row) => row.reason).keys();
    return [
      name ? outside(name) : whenEmpty,
      amount(requests.get(name)),
      share(failures.get(name), requests.get(name)),
      reasonName(reason),
      prose(context.advice[reason]),
    ];
  });
}

/**
 * @param {string} app
 * @param {string} range
 * @param {string} action
 * @param {Link} link
 */
async function failures(app, range, action, link) {
  const splits = { byAction: action !== "", byClientVersion: true, byProvider: true };
  const request = { app, window: `${ranges[range].seconds}s`, ...splits };
  const outcomes = (await call("RolloutService/GetStats", request)).outcomes ?? [];
  const all = outcomes.filter((row) => row.call !== "Challenge" && (action === "" || row.action === action));
  const failed = all.filter((row) => row.reason !== "REASON_OK");
  const byReason = [...sums(failed, (row) => row.reason)].map(([reason, count]) => [
    reasonName(reason),
    amount(count),
    prose(context.advice[reason]),
  ]);
  const columns = ["Requests", "Failing", "Main reason", "Cause and cure"];
  const byRelease = breakdown(all, (row) => row.clientVersion ?? "", "(not given)");
  const byProvider = breakdown(all, (row) => row.provider ?? "", "App Attest, or none");
  return section(
    "Failures",
    tabs(
      "Time of the failures",
      ["hour", "day"].map((name) => [`The past ${name}`, link({ failures: name }), name === range]),
    ),
    quiet("These include enrolments."),
    table(["Reason", "Count", "Cause and cure"], byReason, "Nothing has failed."),
    failed.length > 0 && table(["Release", ...columns], byRelease, ""),
    all.some((row) => row.provider) && table(["Provider", ...columns], byProvider, ""),
  );
}

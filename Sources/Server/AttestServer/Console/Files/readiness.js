// Whether an app is safe to enforce, as `attestd rollout check` judges it.

import { call, may } from "./api.js";
import { element, outside, quiet, section, table, tabs, unbroken } from "./dom.js";
import { amount, percent, reasonName, share } from "./format.js";

/** @type {Record<string, {label: string, seconds: number}>} The names are those of `--window`, whose default is first. */
const windows = {
  "5m": { label: "The past five minutes", seconds: 300 },
  "1h": { label: "The past hour", seconds: 3600 },
  "1d": { label: "The past day", seconds: 86400 },
};
const threshold = 0.02;
const minRequests = 1000;
/** With no failure among so many requests, the share that fails is below the threshold with a confidence of 95%. */
const fewestToCallSafe = 3 / threshold;
export const withoutAction = "(no action)";

/** @param {string} app */
export function readinessOf(app, window = "5m") {
  return call("RolloutService/GetReadiness", { app, window: `${windows[window].seconds}s`, threshold, minRequests });
}

/** @param {ActionReadiness | undefined} row */
function verdict(row) {
  const requests = Number(row?.requests ?? 0);
  if (requests > 0 && Number(row?.wouldDeny ?? 0) >= threshold * requests) {
    return element("strong", { class: "warn unbroken" }, "Not safe");
  }
  if (requests < fewestToCallSafe) return element("span", { class: "quiet unbroken" }, "Not known yet");
  return element("strong", { class: "good" }, "Safe");
}

/** @param {Readiness} judgement */
function headline({ ready, actions = [] }) {
  if (ready) return "Enforcement can be raised";
  const requests = actions.reduce((sum, row) => sum + Number(row.requests ?? 0), 0);
  return requests < minRequests ? "Readiness is not known yet" : "Do not raise enforcement yet";
}

/**
 * @param {string} app
 * @param {string | null} wanted
 * @param {(changes: Record<string, string>) => string} link The overview's address with these changes.
 */
export async function readiness(app, wanted, link) {
  const window = Object.keys(windows).find((name) => name === wanted) ?? "5m";
  const [judgement, policies] = await Promise.all([
    readinessOf(app, window),
    may("RolloutService/GetPolicy") ? call("RolloutService/GetPolicy", { app }) : undefined,
  ]);
  const { ready, actions = [], advice = [] } = judgement;
  const names = new Set([...actions, ...(policies?.actions ?? [])].map(({ action }) => action ?? ""));
  const rows = [...names].map((name) => {
    const row = actions.find(({ action }) => (action ?? "") === name);
    const own = policies?.actions?.find(({ action }) => action === name) ?? policies?.policy;
    const enforced = Math.min(own?.enforcePercent ?? 0, policies?.policy.enforcePercent ?? 0);
    return [
      name ? element("a", { href: link({ action: name }) }, name) : unbroken(withoutAction),
      verdict(row),
      policies ? percent(enforced) : "–",
      amount(row?.requests),
      share(row?.wouldDeny, row?.requests),
      reasonName(row?.mainReason),
    ];
  });
  const shown = section(
    headline(judgement),
    tabs(
      "Time of the judgement",
      Object.entries(windows).map(([name, { label }]) => [label, link({ window: name }), name === window]),
    ),
    element("ul", {}, ...advice.map((sentence) => element("li", {}, outside(sentence)))),
    table(
      ["Action", "To enforce", "Enforced", "Requests", "Would be denied", "Main reason"],
      rows,
      "There were no requests.",
    ),
    names.has("") &&
      quiet(
        `${withoutAction} stands for the app's purchases of tokens, and for routes that name no action. The app's own policy decides those.`,
      ),
    quiet("The same judgement comes from ", element("code", {}, `attestd rollout check --window ${window}`), "."),
  );
  shown.className = ready ? "ready" : "unready";
  return shown;
}

// Signs in, and shows the view that the address names.

import { CallError, context, hasToken, loadContext, may, setToken } from "./api.js";
import { address, button, element, fill, form, labelled, loading, messageOf, quiet, section, tabs } from "./dom.js";
import { blocks, riskyKeys } from "./lists.js";
import { overview } from "./overview.js";
import { rollout, stopDenying } from "./rollout.js";
import { user } from "./user.js";

/**
 * A role needs one of a view's methods to see it.
 * @type {{name: string, label: string, needs: (keyof Answers)[], show: (place: Place) => Child[]}[]}
 */
const views = [
  {
    name: "overview",
    label: "Overview",
    needs: ["RolloutService/GetReadiness", "RolloutService/GetHistory", "RolloutService/GetStats"],
    show: overview,
  },
  { name: "rollout", label: "Rollout", needs: ["RolloutService/GetPolicy"], show: rollout },
  { name: "user", label: "A user", needs: ["KeyService/ExplainSubject"], show: user },
  { name: "blocks", label: "Blocks", needs: ["KeyService/ListBlocks"], show: blocks },
  { name: "risk", label: "Risky keys", needs: ["KeyService/ExportKeys"], show: riskyKeys },
];
const [bar, notice, main] = ["bar", "notice", "view"].map((id) => document.getElementById(id));
let isSignedIn = false;

function allowedViews() {
  return views.filter(({ needs }) => needs.some(may));
}

/** @returns {Place} */
function currentPlace() {
  const [path, ...query] = location.hash.slice(2).split("?");
  const [app, view] = path.split("/");
  return {
    app: app || context.apps[0],
    view: view || allowedViews()[0]?.name,
    query: new URLSearchParams(query.join("?")),
  };
}

/** @param {Place} place */
function showBar({ app, view }) {
  const chooser = element(
    "select",
    { "aria-label": "App" },
    ...context.apps.map((name) => element("option", {}, name)),
  );
  chooser.value = app;
  chooser.addEventListener("change", () => location.assign(address(chooser.value, view)));
  fill(bar, [
    element("strong", {}, "attestd"),
    chooser,
    tabs(
      "Views",
      allowedViews().map(({ name, label }) => [label, address(app, name), name === view]),
    ),
    may("RolloutService/UpdatePolicy") && button("Stop denying…", () => stopDenying(app), "danger"),
    hasToken() && button(`Sign out ${context.caller}`, () => signIn("")),
  ]);
}

function showPlace() {
  if (!isSignedIn) return;
  const place = currentPlace();
  const view = allowedViews().find(({ name }) => name === place.view);
  showBar(place);
  if (view && context.apps.includes(place.app)) {
    document.title = `${view.label} · ${place.app} · attestd`;
    fill(main, view.show(place));
  } else {
    fill(main, [section("Not available", quiet("There is no such app or view, or your role may not see it."))]);
  }
}

/** @param {string | false} problem */
function signInForm(problem) {
  const input = element("input", { type: "password", required: "", autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  return section(
    "Sign in to attestd",
    quiet("Give the token of one of this server's callers. It stays in this tab."),
    form("Sign in", () => signIn(input.value.trim()), labelled("Token", input)),
    problem && element("p", { role: "alert", class: "bad" }, problem),
  );
}

/** @param {string} token */
function signIn(token) {
  setToken(token);
  start();
}

function start() {
  isSignedIn = false;
  fill(bar, []);
  fill(notice, []);
  const enter = async () => {
    try {
      await loadContext();
    } catch (error) {
      const isRefusal = error instanceof CallError && error.code === "unauthenticated";
      if (!isRefusal && !hasToken()) throw error;
      // A token can break the call in other ways, as by its size, so the form comes back after any failure.
      const cause = isRefusal ? "That token is not a caller's." : `Signing in failed: ${messageOf(error)}`;
      const problem = hasToken() && cause;
      setToken("");
      return signInForm(problem);
    }
    isSignedIn = true;
    showPlace();
    return element("div");
  };
  fill(main, [loading("attestd", enter)]);
}

addEventListener("refresh", showPlace);
addEventListener("hashchange", () => {
  fill(notice, []);
  showPlace();
  main?.focus();
});
start();

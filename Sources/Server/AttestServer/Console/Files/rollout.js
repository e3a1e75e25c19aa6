// Shows and changes an app's policy, and those of its actions.

import { call, may } from "./api.js";
import { confirmChange } from "./dialog.js";
import { button, element, form, labelled, loading, messageOf, quiet, section, table } from "./dom.js";
import { amount, percent, share, time } from "./format.js";
import { readinessOf, withoutAction } from "./readiness.js";

const usualAdmissionsPerSecond = 90;

/**
 * @param {Place} place
 * @returns {Child[]}
 */
export function rollout({ app }) {
  return [element("h1", {}, `Rollout of ${app}`), loading("Policy", () => policyView(app))];
}

/**
 * It asks once, and needs neither a note nor a version, so that nothing else can stand in its way.
 * @param {string} app
 */
export function stopDenying(app) {
  const change = {
    policy: { enforcePercent: 0 },
    updateMask: "enforcePercent",
    note: "stop denying, from the console",
  };
  confirmChange({
    title: `Stop denying in ${app}`,
    body: [element("p", {}, "Requests without a valid proof will be served, an attacker's too.")],
    verb: "Stop denying",
    lacksNote: true,
    apply: () =>
      call("RolloutService/UpdatePolicy", { app, ...change }).then(
        () => `${app} is in shadow mode. Only revoked keys and blocked subjects are denied.`,
        (error) =>
          `The policy may not have changed: ${messageOf(error)}. Without Redis, set emergency_shadow: true on each server.`,
      ),
  });
}

/** @param {string} app */
async function policyView(app) {
  const policies = await call("RolloutService/GetPolicy", { app });
  const warning = "This server is in emergency_shadow, so it enforces nothing whatever the policy says.";
  return element(
    "div",
    { class: "stack" },
    policies.emergencyShadow && element("section", { class: "failed" }, warning),
    enforcement(app, policies),
    admission(app, policies.policy),
    actions(app, policies),
  );
}

/**
 * @param {number | undefined} value
 * @param {number} max
 */
function numberInput(value, min = 0, max = 100, step = "any") {
  const attributes = { min: `${min}`, max: `${max}`, step, value: `${Number((value ?? 0).toFixed(2))}` };
  return element("input", { type: "number", required: "", ...attributes });
}

/**
 * Asks, and then changes the policy unless it is no longer the one that the user saw.
 * @param {string} app
 * @param {ActionPolicy} seen
 * @param {Policy} values
 * @param {string} title
 * @param {Child[]} body
 */
function change(app, seen, values, title, ...body) {
  const method = seen.action ? "RolloutService/UpdateActionPolicy" : "RolloutService/UpdatePolicy";
  const request = { app, policy: { ...values, action: seen.action }, updateMask: Object.keys(values).join(",") };
  /** @param {string} note */
  const apply = async (note) => {
    await call(method, { ...request, expectedVersion: seen.version, note });
    return `Done: ${title}.`;
  };
  confirmChange({ title, body, verb: "Change the policy", apply });
}

/**
 * What a change would deny, going by the past five minutes.
 * @param {string} app
 * @param {(action: string) => number | undefined} enforcedAfter Undefined if it is not affected.
 */
async function forecast(app, enforcedAfter) {
  const readiness = may("RolloutService/GetReadiness") ? await readinessOf(app).catch(() => undefined) : undefined;
  if (!readiness) return [element("p", { class: "warn" }, "What this would deny is not known.")];
  const rows = (readiness.actions ?? []).flatMap(({ action = "", requests, wouldDeny }) => {
    const enforced = enforcedAfter(action);
    if (enforced === undefined) return [];
    const denied = (Number(wouldDeny ?? 0) * enforced) / 100;
    return [[action || withoutAction, percent(enforced), `${amount(Math.round(denied))} (${share(denied, requests)})`]];
  });
  return [
    element("p", {}, "Enforced subjects are denied whenever their proof is missing or fails."),
    table(["Action", "Enforced", "Denied in five minutes like the last"], rows, "There were no requests to judge by."),
    !readiness.ready && element("p", { class: "warn" }, `The app is not ready. ${readiness.advice?.[0]}`),
  ];
}

/**
 * @param {string} app
 * @param {Policies} policies
 */
function enforcement(app, { policy, actions = [] }) {
  const input = numberInput(policy.enforcePercent);
  const submit = async () => {
    const wanted = input.valueAsNumber;
    const body = await forecast(app, (name) => {
      const own = actions.find(({ action }) => action === name);
      return own ? Math.min(wanted, own.enforcePercent ?? 0) : wanted;
    });
    change(app, policy, { enforcePercent: wanted }, `Enforce ${percent(wanted)} of subjects`, ...body);
  };
  return section(
    "Enforcement",
    element("p", {}, `${percent(policy.enforcePercent)} of subjects are denied when a proof is missing or fails.`),
    policy.allowUnsupported && quiet("allow_unsupported serves any client that claims to lack App Attest."),
    may("RolloutService/UpdatePolicy") && form("Enforce…", submit, labelled("Percent to enforce", input)),
    element(
      "p",
      {},
      policy.failOpen
        ? "fail_open is on: in an outage of Redis or an overload, requests are served unchecked."
        : "fail_open is off: in an outage of Redis or an overload, enforced subjects are denied.",
    ),
    may("RolloutService/UpdatePolicy") && failOpenControl(app, policy),
  );
}

/**
 * @param {string} app
 * @param {ActionPolicy} seen
 */
function failOpenControl(app, seen) {
  const title = `Turn fail_open ${seen.failOpen ? "off" : "on"}`;
  const effect = seen.failOpen
    ? "In an outage of Redis or an overload, honest users will be denied."
    : "In an outage of Redis or an overload, forged and missing proofs will be served. An attacker may cause an overload.";
  const scope = seen.action ? ` for ${seen.action}` : "";
  return button(
    `${title}…`,
    () => change(app, seen, { failOpen: !seen.failOpen }, title + scope, element("p", {}, effect)),
    "unbroken",
  );
}

/**
 * @param {string} app
 * @param {Policy} policy
 */
function admission(app, policy) {
  const { ramp, admissionsPerSecond } = policy;
  const pace = admissionsPerSecond ? `at up to ${amount(admissionsPerSecond)} a second` : "but enrolment is paused";
  return section(
    "Admission",
    element("p", {}, `${percent(policy.admitPercent)} of subjects may enrol a key, ${pace}.`),
    ramp && element("p", {}, `A ramp raises that to ${percent(ramp.targetPercent)} by ${time(ramp.endsAt)}.`),
    ...(may("RolloutService/UpdatePolicy")
      ? [admitForm(app, policy), rampForm(app, policy), pauseControl(app, policy)]
      : []),
  );
}

/**
 * @param {string} app
 * @param {Policy} policy
 */
function admitForm(app, policy) {
  const input = numberInput(policy.admitPercent);
  const submit = () => {
    const effect = element(
      "p",
      {},
      "This denies nobody, and ends any ramp. Newly admitted devices call Apple at once.",
    );
    change(
      app,
      policy,
      { admitPercent: input.valueAsNumber },
      `Admit ${percent(input.valueAsNumber)} of subjects`,
      effect,
    );
  };
  return form("Admit…", submit, labelled("Percent to admit", input));
}

/**
 * @param {string} app
 * @param {Policy} policy
 */
function rampForm(app, policy) {
  const [target, days] = [numberInput(100), numberInput(5, 0.01, 3650)];
  const submit = () => {
    const endsAt = new Date(Date.now() + days.valueAsNumber * 86_400_000).toISOString();
    const title = `Raise admission to ${percent(target.valueAsNumber)} by ${time(endsAt)}`;
    const effect = element("p", {}, "This denies nobody. Apple asks for at most 10 million new users a day.");
    change(app, policy, { ramp: { targetPercent: target.valueAsNumber, endsAt } }, title, effect);
  };
  return form("Start a ramp…", submit, labelled("Ramp to percent", target), labelled("Over days", days));
}

/**
 * @param {string} app
 * @param {Policy} policy
 */
function pauseControl(app, policy) {
  if (policy.admissionsPerSecond) {
    const effect = `New installations among the ${percent(policy.enforcePercent)} of subjects that are enforced will be denied.`;
    return button("Pause enrolment…", () => change(app, policy, { admissionsPerSecond: 0 }, "Pause enrolment", effect));
  }
  const rate = numberInput(usualAdmissionsPerSecond, 1, 1_000_000, "1");
  const effect = "This denies nobody. Apple asks for under 100 attestations a second.";
  const submit = () => change(app, policy, { admissionsPerSecond: rate.valueAsNumber }, "Resume enrolment", effect);
  return form("Resume enrolment…", submit, labelled("Enrolments a second", rate));
}

/**
 * @param {string} app
 * @param {Policies} policies
 */
function actions(app, { policy, actions = [] }) {
  const ceiling = policy.enforcePercent ?? 0;
  const rows = actions.map((own) => {
    const input = numberInput(own.enforcePercent);
    input.setAttribute("aria-label", `Most percent to enforce for ${own.action}`);
    const submit = async () => {
      const wanted = input.valueAsNumber;
      const body = await forecast(app, (name) => (name === own.action ? Math.min(wanted, ceiling) : undefined));
      change(app, own, { enforcePercent: wanted }, `Enforce action ${own.action} up to ${percent(wanted)}`, ...body);
    };
    const control = may("RolloutService/UpdateActionPolicy")
      ? form("Set…", submit, input)
      : percent(own.enforcePercent);
    const isHeldByApp = ceiling < (own.enforcePercent ?? 0);
    const inEffect = element("strong", {}, percent(isHeldByApp ? ceiling : own.enforcePercent));
    const inOutage = policy.failOpen || own.failOpen ? "Served" : "Denied";
    const mayChoose = may("RolloutService/UpdateActionPolicy") && !policy.failOpen;
    return [
      own.action,
      element("span", { class: "unbroken" }, inEffect, isHeldByApp && ", as the app"),
      control,
      element("div", { class: "row" }, inOutage, mayChoose && failOpenControl(app, own)),
    ];
  });
  return section(
    "Actions",
    quiet("An action is enforced as much as its app, up to a limit of its own."),
    table(["Action", "Enforced now", "Its limit, in percent", "In an outage"], rows, "This app has no actions."),
  );
}

// All that is known of one subject, and what support can do about it.

import { call, context, may } from "./api.js";
import { confirmChange } from "./dialog.js";
import {
  address,
  button,
  element,
  form,
  labelled,
  loading,
  outside,
  prose,
  quiet,
  section,
  subjectLink,
  table,
  unbroken,
} from "./dom.js";
import { amount, reasonName, time } from "./format.js";
import { causeOf } from "./lists.js";
import { quotasOfSubject } from "./quotas.js";

/** @typedef {{app: string, subject: string}} Target */

/**
 * @param {Place} place
 * @returns {Child[]}
 */
export function user({ app, query }) {
  const subject = query.get("subject") ?? "";
  const input = element("input", { type: "text", required: "", size: "50", value: subject });
  const search = () => location.assign(address(app, "user", { subject: input.value }));
  return [
    element("h1", {}, "A user"),
    form("Look up", search, labelled("Account or installation", input)),
    subject !== "" && loading("Standing", () => report({ app, subject })),
  ];
}

/**
 * An app's help screen shows its installation as a bare UUID, which may also be the name of an account.
 * @param {Target} typed
 * @returns {Promise<[Target, Explanation]>}
 */
async function lookUp(typed) {
  const facts = await call("KeyService/ExplainSubject", typed);
  const { keys, failures, blocked, exemptUntil, accounts, installations } = facts;
  const isKnown = keys || failures || blocked || exemptUntil || accounts || installations;
  const uuid = typed.subject.trim().toLowerCase();
  if (isKnown || !/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(uuid)) return [typed, facts];
  const target = { app: typed.app, subject: `installation:${uuid}` };
  return [target, await call("KeyService/ExplainSubject", target)];
}

/** @param {Target} typed */
async function report(typed) {
  const [target, facts] = await lookUp(typed);
  return element(
    "div",
    { class: "stack" },
    standing(target, facts),
    may("QuotaService/GetQuotas") && loading("Quotas", () => quotasOfSubject(target)),
    keys(target, facts),
    failures(target, facts),
    links(target, facts),
  );
}

/**
 * @param {Target} target
 * @param {Explanation} facts
 * @returns {Child[]}
 */
function conclusion({ app }, { block, blocked, keys = [], failures = [], installations = [] }) {
  if (blocked) {
    const who = block?.at
      ? ["Blocked by ", outside(block.by ?? ""), ` on ${time(block.at)}. `, causeOf(app, block)]
      : ["Blocked."];
    return [element("strong", { class: "bad" }, ...who)];
  }
  const successes = keys.flatMap((key) => [key.lastUsedAt, key.attestedAt]).map((at) => (at ? Date.parse(at) : 0));
  const lastSuccess = Math.max(0, ...successes);
  const [latest] = failures;
  if (latest && Date.parse(latest.at) >= lastSuccess) {
    const { reason, allow } = latest.verdict;
    return [
      `The latest failure is ${reasonName(reason)}, and was ${allow ? "served" : "denied"}. ${context.advice[reason]}`,
    ];
  }
  if (keys.length === 0 && installations.length > 0) {
    return ["No failure is recorded for this account or its installations. Its keys belong to those."];
  }
  if (keys.length === 0) {
    return [
      "No key is enrolled, and no failure is recorded for the past week. ",
      "Check the spelling. An outage leaves no record, and a flood can push records out.",
    ];
  }
  if (keys.every((key) => key.revoked)) return ["Every key is revoked. The app must enrol a new one."];
  return [
    lastSuccess
      ? `A key was last used on ${time(lastSuccess)}, and no failure is recorded since.`
      : "No key has been used since its import.",
  ];
}

/**
 * @param {Target} target
 * @param {Explanation} facts
 */
function standing(target, facts) {
  const unenforced = facts.admitted ? "admitted, in shadow mode" : "not yet admitted";
  const exemption = facts.blocked ? "but the block outranks that, so it is denied" : "so its failures are served";
  const buttons = [
    may("KeyService/BlockSubject") &&
      (facts.blocked ? button("Unblock…", () => unblock(target)) : button("Block…", () => block(target))),
    may("KeyService/ExemptSubject") &&
      button(facts.exemptUntil ? "End the exemption…" : "Exempt…", () => exempt(target, facts)),
    may("KeyService/DeleteSubject") && button("Erase…", () => erase(target)),
  ];
  return section(
    "Standing",
    element("p", {}, element("code", {}, outside(target.subject))),
    element("p", {}, ...conclusion(target, facts)),
    facts.exemptUntil &&
      element("p", { class: "warn" }, `It is exempt until ${time(facts.exemptUntil)}, ${exemption}.`),
    quiet(`In the rollout, it is ${facts.enforced ? "enforced" : unenforced}.`),
    element("div", { class: "row" }, ...buttons),
  );
}

/**
 * @param {Target} target
 * @param {Explanation} facts
 */
function keys({ app }, { keys = [] }) {
  const rows = keys.map((key) => [
    element("code", {}, key.keyId),
    unbroken(time(key.attestedAt)),
    unbroken(time(key.lastUsedAt)),
    amount(key.counter),
    key.risk ? amount(key.risk.metric) : "–",
    key.revoked ? "Revoked" : may("KeyService/RevokeKey") ? button("Revoke…", () => revoke(app, key)) : "Active",
  ]);
  return section("Keys", table(["Key", "Enrolled", "Last used", "Counter", "Risk", "State"], rows, "It has none."));
}

/**
 * @param {Target} target
 * @param {Explanation} facts
 */
function failures(target, { failures = [] }) {
  const rows = failures.map(({ at, subject, repeats = 1, action, clientVersion, verdict }) => [
    unbroken(time(at)),
    reasonName(verdict.reason),
    unbroken(`${verdict.allow ? "Served" : "Denied"}${repeats > 1 ? ` ${amount(repeats)} times` : ""}`),
    action ?? "–",
    outside(clientVersion ?? "–"),
    prose(
      outside(verdict.detail ?? ""),
      subject !== undefined &&
        subject !== target.subject &&
        element("div", {}, "On ", subjectLink(target.app, subject)),
    ),
  ]);
  const headings = ["Time", "Reason", "Result", "Action", "Release", "Detail"];
  return section("Failures", table(headings, rows, "None is recorded for the past week."));
}

/**
 * @param {Target} target
 * @param {Explanation} facts
 */
function links({ app }, { accounts = [], installations = [] }) {
  const rows = [
    ...accounts.map((account) => [subjectLink(app, account), "An account that has signed in here"]),
    ...installations.map((installation) => [subjectLink(app, installation), "An installation of this account"]),
  ];
  return section("Links", table(["Subject", "What it is"], rows, "It has none."));
}

/**
 * @param {Target} target
 * @param {string} effect
 */
function describe({ subject }, effect) {
  return element("p", {}, element("strong", {}, outside(subject)), ` ${effect}`);
}

/** @param {Target} target */
function block(target) {
  const reach = element("input", { type: "checkbox", checked: "" });
  confirmChange({
    title: "Block this user",
    body: [
      describe(target, "will be denied everything, in shadow mode too."),
      labelled("Also its installations, now and later", reach),
    ],
    verb: "Block",
    apply: async (note) => {
      await call("KeyService/BlockSubject", { ...target, withoutInstallations: !reach.checked, note });
      return "The user is blocked.";
    },
  });
}

/** @param {Target} target */
function unblock(target) {
  confirmChange({
    title: "Lift the block",
    body: [describe(target, "will be served again, and so will the installations that are blocked through it alone.")],
    verb: "Unblock",
    apply: async (note) => {
      await call("KeyService/BlockSubject", { ...target, lift: true, note });
      return "The block is lifted.";
    },
  });
}

/**
 * @param {Target} target
 * @param {Explanation} facts
 */
function exempt(target, { exemptUntil }) {
  const days = element("input", { type: "number", min: "1", max: "365", value: "30", required: "" });
  const grant = [
    describe(target, "will be served without a proof, and so will an account's present installations."),
    labelled("Days", days),
  ];
  confirmChange({
    title: exemptUntil ? "End the exemption" : "Exempt this user",
    body: exemptUntil ? [describe(target, "will need a proof again.")] : grant,
    verb: exemptUntil ? "End it" : "Exempt",
    apply: async (note) => {
      const seconds = exemptUntil ? 0 : days.valueAsNumber * 86400;
      await call("KeyService/ExemptSubject", { ...target, duration: `${seconds}s`, note });
      return exemptUntil ? "The exemption has ended." : "The user is exempt.";
    },
  });
}

/**
 * @param {string} app
 * @param {Key} key
 */
function revoke(app, { keyId }) {
  confirmChange({
    title: "Revoke this key",
    body: [
      element("p", {}, `${keyId} and its tokens will be denied for good. Its device can still enrol another key.`),
    ],
    verb: "Revoke",
    apply: async (note) => {
      await call("KeyService/RevokeKey", { app, keyId, note });
      return "The key is revoked.";
    },
  });
}

/** @param {Target} target */
function erase(target) {
  const reach = element("input", { type: "checkbox", checked: "" });
  confirmChange({
    title: "Erase this user",
    body: [
      describe(
        target,
        "will lose its keys, links, failures and tier. This cannot be undone. A block stays, without its name.",
      ),
      labelled("Also each installation that no other account has used", reach),
    ],
    verb: "Erase",
    lacksNote: true,
    apply: async () => {
      const erased = await call("KeyService/DeleteSubject", { ...target, withoutInstallations: !reach.checked });
      const kept = erased.keptInstallations
        ? ` These installations keep their data: ${erased.keptInstallations.join(", ")}`
        : "";
      return `The user is erased. Keys deleted: ${amount(erased.deletedKeys)}.${kept}`;
    },
  });
}

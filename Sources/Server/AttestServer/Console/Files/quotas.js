// What a subject, or the whole app, has used of its quotas.

import { call } from "./api.js";
import { element, quiet, section, table, unbroken } from "./dom.js";
import { amount, time } from "./format.js";

/**
 * It leaves nothing on the page if there are no such quotas.
 * @param {Quota[]} quotas
 * @param {Child[]} more
 */
function list(quotas, ...more) {
  if (quotas.length === 0) return element("div", { hidden: "" });
  const rows = quotas.map(({ name, shadow, used, limit, remaining, resetsAt }) => [
    shadow ? `${name}, in shadow mode` : name,
    amount(used),
    amount(limit),
    remaining ? amount(remaining) : element("strong", { class: "bad" }, "Nothing"),
    resetsAt ? unbroken(time(resetsAt)) : "Never",
  ]);
  return section("Quotas", table(["Quota", "Used", "Limit", "Left", "Resets"], rows, ""), ...more);
}

/** @param {{app: string, subject: string}} target */
export async function quotasOfSubject(target) {
  const { quotas, tier, tierUntil } = await call("QuotaService/GetQuotas", target);
  const end = tierUntil ? `, until ${time(tierUntil)}` : "";
  const own = (quotas ?? []).filter((quota) => !quota.perApp);
  return list(own, quiet(tier ? `Its tier is ${tier}${end}.` : "It has no tier."));
}

/**
 * The call needs a subject, and these quotas are the same for any.
 * @param {string} app
 */
export async function quotasOfApp(app) {
  const { quotas } = await call("QuotaService/GetQuotas", { app, subject: "anyone" });
  const shared = (quotas ?? []).filter((quota) => quota.perApp);
  return list(shared, quiet("All users draw on these together."));
}

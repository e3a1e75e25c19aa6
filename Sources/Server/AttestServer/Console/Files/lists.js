// The list of blocks, and that of the riskiest keys.

import { call } from "./api.js";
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
import { amount, time } from "./format.js";

const usualMinRisk = "5";
const mostKeysShown = 200;
/** Finding keys takes a scan of Redis, so one click goes only so far. */
const pagesInOneGo = 100;

/**
 * @param {string} app
 * @param {Block} block
 */
export function causeOf(app, { note, throughAccount, throughAccountHash, withInstallations }) {
  if (throughAccount) return element("span", {}, "It is linked to ", subjectLink(app, throughAccount));
  if (throughAccountHash) return "It was linked to an erased account";
  return element("span", {}, outside(note ?? ""), withInstallations && " (with its installations)");
}

/**
 * @param {Place} place
 * @returns {Child[]}
 */
export function blocks({ app, query }) {
  const load = async () => {
    const { blocks, nextPageToken } = await call("KeyService/ListBlocks", { app, pageToken: query.get("page") });
    const rows = (blocks ?? []).map((block) => [
      block.subject ? subjectLink(app, block.subject) : "(erased)",
      unbroken(time(block.at)),
      outside(block.by ?? ""),
      prose(causeOf(app, block)),
    ]);
    return section(
      "Newest first",
      table(["Subject", "Since", "By", "Why"], rows, "No block is listed."),
      nextPageToken && element("a", { href: address(app, "blocks", { page: nextPageToken }) }, "Older blocks"),
    );
  };
  return [element("h1", {}, "Blocks"), loading("Newest first", load)];
}

/**
 * @param {Place} place
 * @returns {Child[]}
 */
export function riskyKeys({ app, query }) {
  const input = element("input", { type: "number", min: "1", required: "", value: query.get("min") ?? usualMinRisk });
  const search = () => location.assign(address(app, "risk", { min: input.value }));
  return [
    element("h1", {}, "The riskiest keys"),
    form("Search", search, labelled("Least risk metric", input)),
    loading("Keys", () => scan(app, input.valueAsNumber, [], undefined)),
  ];
}

/**
 * @param {string} app
 * @param {number} minRisk
 * @param {Key[]} earlier
 * @param {string | undefined} start
 */
async function scan(app, minRisk, earlier, start) {
  const found = new Map(earlier.map((key) => [key.keyId, key]));
  let pageToken = start;
  for (let count = 0; count < pagesInOneGo; count += 1) {
    const page = await call("KeyService/ExportKeys", { app, minRisk, pageToken, withoutReceipts: true });
    for (const key of page.keys ?? []) found.set(key.keyId, key);
    pageToken = page.nextPageToken;
    if (!pageToken) break;
  }
  const keys = [...found.values()]
    .sort((left, right) => (right.risk?.metric ?? 0) - (left.risk?.metric ?? 0))
    .slice(0, mostKeysShown);
  const rows = keys.map((key) => [
    amount(key.risk?.metric),
    subjectLink(app, key.subject),
    unbroken(time(key.lastUsedAt)),
    key.revoked ? "Revoked" : "Active",
  ]);
  const goOn = () => shown.replaceWith(loading("Keys", () => scan(app, minRisk, keys, pageToken)));
  /** @type {HTMLElement} */
  const shown = section(
    "Keys",
    quiet("The metric is Apple's count of the keys that one device has attested in 30 days. Reinstalls raise it too."),
    table(["Risk", "Subject", "Last used", "State"], rows, "No key has been found with such a metric."),
    pageToken && button("Search more of the keys", goOn),
  );
  return shown;
}

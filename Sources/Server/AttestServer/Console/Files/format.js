// Numbers, times and reasons as people read them.

// A formatter is slow to make, and a chart formats thousands of values.
const counts = new Intl.NumberFormat("en");
const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** @param {string | number | undefined} count */
export function amount(count) {
  return counts.format(Number(count ?? 0));
}

/**
 * @param {string | number | undefined} part
 * @param {string | number | undefined} whole
 */
export function share(part, whole) {
  return `${((100 * Number(part ?? 0)) / Math.max(1, Number(whole ?? 0))).toFixed(1)}%`;
}

/** @param {number | undefined} value */
export function percent(value) {
  return `${Number((value ?? 0).toFixed(2))}%`;
}

/** @param {string | number | undefined} instant */
export function time(instant) {
  return instant ? times.format(new Date(instant)) : "–";
}

/** @param {string | undefined} reason */
export function reasonName(reason) {
  return reason?.replace("REASON_", "") ?? "–";
}

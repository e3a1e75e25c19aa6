// Builds the page. Text only ever becomes a text node, so nothing from outside can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  fill(made, children);
  return made;
}

/**
 * @param {Element | null} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent?.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * Text from outside is isolated, so that a right-to-left mark in it cannot turn its neighbours round.
 * @param {string} text
 */
export function outside(text) {
  return element("bdi", {}, text);
}

/**
 * For a cell that a narrow table must not break up.
 * @param {string} text
 */
export function unbroken(text) {
  return element("span", { class: "unbroken" }, text);
}

/**
 * For a cell with sentences, which a narrow table would squeeze to a word a line.
 * @param {Child[]} children
 */
export function prose(...children) {
  return element("div", { class: "prose" }, ...children);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return element("section", { "aria-label": title }, element("h2", {}, title), ...children);
}

/** @param {Child[]} children */
export function quiet(...children) {
  return element("p", { class: "quiet" }, ...children);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} whenEmpty
 */
export function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return quiet(whenEmpty);
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  // A narrow screen shows a row as a card, where each cell repeats its heading.
  const lines = rows.map((cells) =>
    element("tr", {}, ...cells.map((cell, column) => element("td", { "data-heading": headings[column] }, cell))),
  );
  const whole = element("table", {}, element("thead", {}, head), element("tbody", {}, ...lines));
  return element("div", { class: "scroll", tabindex: "0" }, whole);
}

/**
 * @param {string} label
 * @param {() => void} onClick
 */
export function button(label, onClick, kind = "") {
  const made = element("button", { type: "button", class: kind }, label);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * @param {string} label
 * @param {HTMLElement} input
 */
export function labelled(label, input) {
  const isCheckbox = input.getAttribute("type") === "checkbox";
  return isCheckbox ? element("label", {}, input, ` ${label}`) : element("label", {}, `${label} `, input);
}

/**
 * @param {string} label
 * @param {() => void} onSubmit
 * @param {Child[]} fields
 */
export function form(label, onSubmit, ...fields) {
  const made = element("form", { class: "row" }, ...fields, element("button", {}, label));
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return made;
}

/**
 * @param {string} app
 * @param {string} view
 * @param {Record<string, string>} query
 */
export function address(app, view, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${app}/${view}${given ? `?${given}` : ""}`;
}

/**
 * @param {string} app
 * @param {string} subject
 */
export function subjectLink(app, subject) {
  return element("a", { href: address(app, "user", { subject }) }, outside(subject));
}

/**
 * @param {[label: string, address: string, isCurrent: boolean][]} links
 * @param {string} name
 */
export function tabs(name, links) {
  const anchors = links.map(([label, href, isCurrent]) =>
    element("a", isCurrent ? { href, "aria-current": "page" } : { href }, label),
  );
  return element("nav", { "aria-label": name }, ...anchors);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * A section that loads by itself, so that one failure does not hide the others.
 * @param {string} title
 * @param {() => Promise<HTMLElement>} load
 */
export function loading(title, load) {
  const placeholder = section(title, quiet("Loading…"));
  placeholder.setAttribute("aria-busy", "true");
  load().then(
    (loaded) => placeholder.replaceWith(loaded),
    (error) => {
      const retry = button("Try again", () => failed.replaceWith(loading(title, load)));
      const failed = section(title, element("p", { role: "alert" }, messageOf(error)), retry);
      failed.className = "failed";
      placeholder.replaceWith(failed);
    },
  );
  return placeholder;
}

/**
 * Says what has happened, and shows the present view afresh.
 * @param {string} text
 */
export function announce(text) {
  fill(document.getElementById("notice"), [text]);
  dispatchEvent(new Event("refresh"));
}

// The confirmation before a change.

import { CallError } from "./api.js";
import { announce, button, element, labelled, messageOf } from "./dom.js";

/**
 * @typedef {object} Change
 * @property {string} title
 * @property {Child[]} body What will happen, and any fields.
 * @property {string} verb
 * @property {boolean} [lacksNote] For a call that takes none.
 * @property {(note: string) => Promise<string>} apply Returns what to tell the user.
 */

/** @param {Change} change */
export function confirmChange({ title, body, verb, lacksNote, apply }) {
  const note = element("input", { type: "text", maxlength: "250", required: "" });
  const problem = element("p", { role: "alert", class: "bad" });
  const submit = element("button", { class: "danger" }, verb);
  const dialog = element("dialog", { "aria-label": title });
  const buttons = element(
    "div",
    { class: "row" },
    button("Cancel", () => dialog.close()),
    submit,
  );
  const noteField = !lacksNote && labelled("Note for the audit log", note);
  const form = element("form", {}, element("h2", {}, title), ...body, noteField, problem, buttons);
  dialog.append(form);

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      announce(await apply(note.value));
      dialog.close();
    } catch (error) {
      if (error instanceof CallError && error.code === "aborted") {
        announce("Nothing was changed, because someone else has changed the policy meanwhile. This is how it is now.");
        dialog.close();
      }
      problem.textContent = messageOf(error);
      submit.disabled = false;
    }
  });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

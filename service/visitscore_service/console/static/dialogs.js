// Questions that must be answered before anything else.

import { h, newId } from "./dom.js";
import { form, submit } from "./forms/form.js";
import { button } from "./parts.js";

/** Resolves to true once `act` has succeeded, and to false if the user backs out. */
export function ask({ title, text, fields, action, act, cancel = "Cancel", danger = false }) {
  const id = newId();
  const dialog = h("dialog", { "aria-labelledby": id });
  const done = async () => {
    await act?.();
    dialog.close("done");
  };
  dialog.append(
    form(done, {
      fields: [h("h2", { id }, title), h("p.muted", text), fields],
      actions: [
        cancel && button(cancel, () => dialog.close()),
        submit(action, danger ? ".danger" : ".primary"),
      ],
    }),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      const answered = dialog.returnValue === "done";
      if (!answered && !cancel) return dialog.showModal();
      dialog.remove();
      resolve(answered);
    });
  });
}

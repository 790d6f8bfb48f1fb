// A patient's messages, and the box to write one.

import { call, find, patientPath, randomId } from "../api.js";
import { h } from "../dom.js";
import { when } from "../format.js";
import { field, form, submit } from "../forms/form.js";
import { empty, region } from "../parts.js";

export const sender = ({ by, role }) => (role === "patient" ? `${by} (patient)` : by);

const bubble = (message) =>
  h(
    message.role === "patient" ? "li.from-patient" : "li",
    h("p.hint", h("strong", sender(message)), ` · ${when(message.at)}`),
    h("p.prose", message.text),
  );

export function thread(patientId, hint) {
  const path = `${patientPath(patientId)}/messages`;
  const list = region(async () => {
    const messages = (await find(path))?.messages ?? [];
    return messages.length ? h("ol.thread", messages.map(bubble)) : empty("No messages yet.");
  });
  const text = h("textarea", { required: true, rows: 2 });
  // One id for one wording, so that sending again after a lost answer adds nothing.
  let id = randomId();
  text.addEventListener("input", () => (id = randomId()));

  async function send() {
    await call("POST", path, { id, text: text.value });
    text.value = "";
    writing.saved();
    await list.reload();
    return "Sent.";
  }

  const writing = form(send, {
    fields: field({ name: "text", label: "New message", hint }, text),
    actions: submit("Send", ""),
    precious: true,
  });
  return [list, writing];
}

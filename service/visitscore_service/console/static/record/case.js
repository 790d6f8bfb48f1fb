// A visit's expert case: reading, writing and approving it.

import { call, Refusal, visitPath } from "../api.js";
import { meter } from "../charts/marks.js";
import { ask } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { signed } from "../format.js";
import { field, form, submit } from "../forms/form.js";
import { button, card } from "../parts.js";

const APPROVALS = 3;

export const caseText = ({ diagnosis, advice }) => [
  h("p.prose", h("strong", diagnosis)),
  h("p.prose", advice),
];

export function standing({ approvals = [], expert }) {
  const words = expert ? "✓ Expert case" : `${approvals.length} of ${APPROVALS} approvals`;
  const given = meter(Math.min(approvals.length, APPROVALS), APPROVALS);
  return h(expert ? "span.tag.good" : "span.tag", !expert && given, words);
}

export function caseCard(visit) {
  const path = () => `${visitPath(visit)}/case`;
  const [body, tag] = [h("div"), h("span")];
  let held = visit.case;

  function show(content, { focus = true } = {}) {
    fill(tag, held && standing(held));
    fill(body, content);
    if (focus) body.querySelector("input, button").focus();
  }

  function reading() {
    if (!held) {
      const what = "A diagnosis and advice that three clinicians approve joins the case base.";
      return h("div.stack", h("p.muted", what), h("div", button("Write a case", edit)));
    }
    const text = h("div.stack");
    const refresh = () => {
      const names = (held.approvals ?? []).map((approval) => approval.by).join(", ");
      const approved = names && ` Approved by ${names}.`;
      fill(text, caseText(held), h("p.hint", `Written by ${signed(held)}.`, approved));
      fill(tag, standing(held));
    };
    async function approve() {
      const before = held.approvals?.length;
      try {
        held = await call("POST", `${path()}/approvals`, { revision: held.revision });
      } catch (error) {
        if (error.status !== 409) throw error;
        // The case covers the visit's findings too, so the whole page is out of date.
        throw new Refusal("the case or its visit has changed; load the page again and read it");
      }
      refresh();
      return held.approvals.length === before ? "Your approval was already counted." : "Approved.";
    }
    refresh();
    return form(approve, {
      fields: text,
      actions: [
        submit("Approve", ""),
        button("Edit", edit, ".quiet"),
        button("Withdraw", withdraw, ".quiet"),
      ],
    });
  }

  function edit() {
    const diagnosis = h("input", { required: true, value: held?.diagnosis });
    const advice = h("textarea", { required: true, rows: 4 }, held?.advice);
    async function save() {
      held = await call("PUT", path(), { diagnosis: diagnosis.value, advice: advice.value });
      show(reading());
    }
    const hint = held?.approvals?.length > 0 && "A change clears the approvals.";
    const fields = [
      field({ name: "diagnosis", label: "Expert diagnosis" }, diagnosis),
      field({ name: "advice", label: "Advice", hint }, advice),
    ];
    const actions = [submit("Save case"), button("Cancel", () => show(reading()), ".quiet")];
    show(form(save, { fields, actions, precious: true }));
  }

  async function withdraw() {
    const withdrawn = await ask({
      title: "Withdraw this case?",
      text: "Its diagnosis, advice and approvals are removed. The visit stays.",
      action: "Withdraw the case",
      danger: true,
      act: () => call("DELETE", path()),
    });
    if (!withdrawn) return;
    held = null;
    show(reading());
  }

  show(reading(), { focus: false });
  return card("Case", tag, body);
}

// Whose visit a form is about, what it is called, and when it was.

import { find, patientPath, Refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { count, isNumeric, isZoneless, visitTime, wallClock } from "../format.js";
import { card } from "../parts.js";
import { field } from "./form.js";

/** The fields that name a new visit. `read` looks the patient up as it is called. */
export function identity(patientId) {
  const plain = { autocapitalize: "none", maxlength: 256 };
  const patient = h("input", { ...plain, value: patientId });
  const visit = h("input", plain);
  const opened = new Date();
  const time = h("input", { type: "datetime-local", value: wallClock(opened).slice(0, 16) });
  const known = h("span");

  async function lookUp() {
    const id = patient.value.trim();
    const visits = (id && (await find(patientPath(id)))?.visits) || [];
    if (id === patient.value.trim()) {
      const last = visits.at(-1);
      const seen =
        last && `${count(visits.length, "visit")}; last: ${visitTime(last, { clock: false })}`;
      fill(known, seen ?? (id ? "A new patient: no record yet" : "Needed only to record"));
      visit.placeholder = nextName(visits);
      const type = visits.some((each) => isNumeric(each.time)) ? "text" : "datetime-local";
      if (time.type !== type) Object.assign(time, { type, value: "" });
    }
    return { id, visits };
  }

  function readTime(visits) {
    if (time.type === "text") return isNumeric(time.value) ? Number(time.value) : null;
    if (!time.value) return null;
    // The input has no seconds, without which two visits in one minute would lose their order.
    const moment = time.value === time.defaultValue ? opened : new Date(time.value);
    // Among times with no zone, one in UTC could be hours out of order.
    const last = visits.findLast((each) => each.time != null);
    return isZoneless(last?.time) ? wallClock(moment) : moment.toISOString();
  }

  async function read({ toRecord }) {
    const { id, visits } = await lookUp();
    const named = { patient_id: id || null, visit_id: visit.value.trim() || nextName(visits) };
    const at = readTime(visits);
    if (toRecord && !id)
      throw new Refusal("give an id to record the visit", { field: "patient_id" });
    if (toRecord && visits.some((each) => each.visit_id === named.visit_id)) {
      const problem = "this patient already has that visit; edit it from their page";
      throw new Refusal(problem, { field: "visit_id" });
    }
    if (at === null && (toRecord || visits.length)) {
      const wanted = time.type === "text" ? "a number, as on the earlier visits" : "a day and time";
      throw new Refusal(`give ${wanted}`, { field: "visit.time" });
    }
    return { visit: { ...named, time: at }, visits };
  }

  // A failure here shows when the form is sent, which looks the patient up again.
  const peek = () => lookUp().catch(() => {});
  patient.addEventListener("change", peek);
  peek();
  const fields = h(
    "div.fields",
    field({ name: "patient_id", label: "Patient id", hint: known }, patient),
    field({ name: "visit_id", label: "Visit", hint: "Left empty, it gets the next number" }, visit),
    field({ name: "visit.time", label: "Time" }, time),
  );
  return { element: card("Patient and visit", null, fields), read };
}

function nextName(visits) {
  const taken = new Set(visits.map((visit) => visit.visit_id));
  const last = visits.findLast((visit) => visit.source !== "patient")?.visit_id ?? "";
  const [, stem, digits] = /^(\D*)(\d{1,4})$/.exec(last) ?? ["", "V", "00"];
  for (let number = Number(digits) + 1; ; number += 1) {
    const name = stem + String(number).padStart(digits.length, "0");
    if (!taken.has(name)) return name;
  }
}

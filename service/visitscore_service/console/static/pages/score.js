// The form that scores a visit, and records or amends it.

import { answerCards } from "../answers/cards.js";
import { call, get, patientPath, Refusal, visitPath } from "../api.js";
import { fill, h } from "../dom.js";
import { isNumeric, isZoneless, visitTime } from "../format.js";
import { findings } from "../forms/findings.js";
import { form, submit } from "../forms/form.js";
import { identity } from "../forms/identity.js";
import { empty, heading } from "../parts.js";
import { go, visitLink } from "../router.js";
import { usesJournal } from "../session.js";
import { loadStudy } from "../study.js";

const RECORD = "record";
const PREVIOUS_VISITS = 200;

export async function scorePage({ id, visit: visitId }) {
  const amending = usesJournal() && id && visitId;
  const [study, recorded] = await Promise.all([
    loadStudy(),
    amending ? get(visitPath({ patient_id: id, visit_id: visitId })) : null,
  ]);
  if (!study.models.length) return [heading("Score a visit"), empty("No model is in service yet.")];
  const entered = findings(study, study.fields, recorded?.observations);
  const who = usesJournal() && !recorded && identity(id);
  const waiting = (text) => h("div.card.waiting", empty(text));
  const results = h(
    "div.results",
    { tabindex: -1, role: "region", "aria-label": "Scores" },
    waiting("The scores appear here."),
  );
  let edits = 0;

  async function record() {
    const observations = entered.changes();
    const visit = recorded ?? (await who.read({ toRecord: true })).visit;
    if (recorded) await call("PATCH", visitPath(visit), { observations });
    else if (!Object.keys(observations).length) throw new Refusal("there is nothing to record");
    else await call("PUT", visitPath(visit), { time: visit.time, observations });
    element.saved();
    go(visitLink(visit));
  }

  async function score() {
    const asOf = edits;
    const observations = { ...recorded?.observations, ...entered.changes() };
    const visit = { ...(await context(study, who, recorded)), observations };
    const [result, now] = await Promise.all([call("POST", "v1/score", visit), loadStudy()]);
    if (asOf !== edits) return null;
    fill(results, answerCards(now, { ...result, observations })).classList.add("scored");
    // Beside the form the scores are in view already. Below it, they are not.
    if (results.offsetLeft === element.offsetLeft) results.focus();
    return usesJournal() ? "Scored, and not recorded." : "Scored.";
  }

  const element = form((pressed) => (pressed === RECORD ? record() : score()), {
    look: ".long",
    precious: usesJournal(),
    fields: [who && who.element, entered.elements],
    actions: [
      submit("Score"),
      usesJournal() && submit(recorded ? "Save changes" : "Score and record", "", RECORD),
    ],
  });
  // A score never stays beside findings that it was not given.
  element.addEventListener("input", ({ target }) => {
    if (target.type === "search") return;
    edits += 1;
    if (!results.classList.contains("scored")) return;
    fill(results, waiting("The findings have changed. Score again.")).classList.remove("scored");
  });
  const top = recorded
    ? heading(`Edit visit ${visitId} of ${id}`, amendmentNote(recorded))
    : heading("Score a visit", "What you leave blank counts as unknown, never as zero or no.");
  return [top, h("div.beside", element, results)];
}

const amendmentNote = (visit) =>
  `${visitTime(visit)}.${visit.case ? " A change clears the approvals of its case." : ""}`;

/** The names, time and earlier visits that recording would score this visit with. */
async function context(study, who, recorded) {
  if (!who && !recorded) return {};
  const { visit, visits } = who
    ? await who.read({ toRecord: false })
    : { visit: recorded, ...(await get(patientPath(recorded.patient_id))) };
  const earlier = recorded
    ? visits.slice(
        0,
        visits.findIndex((each) => each.visit_id === visit.visit_id),
      )
    : visits.filter((each) => instant(each) <= instant(visit));
  const previous = earlier.slice(-PREVIOUS_VISITS).map(({ visit_id, time, observations }) => ({
    visit_id,
    time,
    observations,
  }));
  const { patient_id, visit_id, time } = visit;
  const looksBack = study.models.some((model) => model.reads_history);
  return { patient_id, visit_id, time, ...(looksBack && { previous }) };
}

/** A visit's time as a number to compare. One with no zone is taken as UTC. */
function instant({ time, recorded_at }) {
  if (isNumeric(time)) return Number(time);
  const text = time ?? recorded_at;
  return Date.parse(isZoneless(text) && text.includes(":") ? `${text}Z` : text) / 1000;
}

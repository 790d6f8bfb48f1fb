// A patient's page: one visit in full, against the others.

import { brief } from "../answers/brief.js";
import { answerCards } from "../answers/cards.js";
import { find, patientPath } from "../api.js";
import { badge } from "../charts/marks.js";
import { h } from "../dom.js";
import { count, visitTime } from "../format.js";
import { card, caution, empty, heading } from "../parts.js";
import { caseCard } from "../record/case.js";
import { noteCards } from "../record/note.js";
import { outcomeCard } from "../record/outcome.js";
import { removalButtons } from "../record/removal.js";
import { similarCard } from "../record/similar.js";
import { thread } from "../record/thread.js";
import { recordedValues } from "../record/values.js";
import { link, visitLink } from "../router.js";
import { loadStudy } from "../study.js";

export async function patientPage({ id = "", visit: visitId }) {
  const [study, patient] = await Promise.all([loadStudy(), id && find(patientPath(id))]);
  const newVisit = h("a.button.primary", { href: link("score", { id }) }, "New visit");
  const messages = () => card("Messages", null, thread(id, "The patient can read this thread."));
  if (!patient) {
    const none = empty("No patient has the id ", h("strong", id), ". Letter case counts.");
    return [heading("No such patient", null, newVisit), h("div.card", none)];
  }
  const { visits } = patient;
  const asked = visits.find((each) => each.visit_id === visitId);
  const visit = asked ?? visits.at(-1);
  if (!visit) {
    const removal = h("div.actions.closing", removalButtons({ patient_id: id }).at(-1));
    return [heading(`Patient ${id}`, "No visits", newVisit), messages(), removal];
  }

  const edit = h(
    "a.button",
    { href: link("score", { id, visit: visit.visit_id }) },
    "Edit findings",
  );
  const about = `${visitName(visit)} · ${visitTime(visit)} · recorded by ${visit.recorded_by}`;
  const values = recordedValues(study, visit);
  const unread = visit.ignored?.length > 0 && `No model reads: ${visit.ignored.join(", ")}.`;
  return [
    // Pinned, so that whoever writes far down the page still sees whose it is.
    h("div.pinned", heading(`Patient ${id}`, about, edit, newVisit)),
    visitId && !asked && caution(`There is no visit ${visitId}. This is the latest one.`),
    strip(visits, visit),
    h("div.answers", answerCards(study, visit, visits)),
    h(
      "div.beside",
      h(
        "div.stack",
        noteCards(study, visit),
        values && h("div.card", values, unread && h("p.hint", unread)),
        similarCard(study, visit),
      ),
      h("div.stack", outcomeCard(study, visit), caseCard(visit), messages()),
    ),
    h("div.actions.closing", removalButtons(visit)),
  ];
}

export const visitName = (visit) => (visit.source === "patient" ? "Own entry" : visit.visit_id);

function strip(visits, shown) {
  const links = visits.map((visit, place) => {
    const current = visit === shown;
    const level =
      visit.severity && h("span.level", brief("severity", { severity: visit.severity }));
    return h(
      "a",
      { id: `visit-${place}`, href: visitLink(visit), "aria-current": current && "true" },
      badge({ number: place + 1, current }),
      h("span", h("strong", visitName(visit)), h("span.sub", visitTime(visit, { clock: false }))),
      level,
    );
  });
  const element = h("nav.strip", { "aria-label": count(visits.length, "visit") }, links);
  requestAnimationFrame(() => {
    const { offsetLeft, offsetWidth } = links[visits.indexOf(shown)];
    element.scrollLeft = offsetLeft + offsetWidth * 1.5 - element.offsetWidth;
  });
  return element;
}

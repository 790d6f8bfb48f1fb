// The case base: expert cases, and those that wait for approval.

import { sub } from "../answers/brief.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { signed } from "../format.js";
import { empty, heading, navigation, PAGE_SIZE, pager, table } from "../parts.js";
import { caseText, standing } from "../record/case.js";
import { link, visitLink } from "../router.js";

export function caseBaseTop(here) {
  const tabs = [
    ["Expert cases", link("cases"), here === "expert"],
    ["Awaiting approval", link("cases", { status: "pending" }), here === "pending"],
    ["Search by findings", link("query"), here === "query"],
  ];
  return [
    heading("Case base", "A case is expert once three different clinicians have approved it."),
    h("nav.tabs", { "aria-label": "Case base" }, navigation(tabs)),
  ];
}

export async function casesPage(parameters) {
  const status = parameters.status === "pending" ? "pending" : "expert";
  const offset = Number(parameters.offset) || 0;
  const { total, visits } = await get("v1/cases", { status, limit: PAGE_SIZE, offset });
  const patient = (visit) => [
    h("a.row-link", { href: visitLink(visit) }, visit.patient_id),
    sub(visit.visit_id),
  ];
  const approvals = ({ case: held }) => [
    standing(held),
    sub((held.approvals ?? []).map((approval) => approval.by).join(", ")),
  ];
  const columns = [
    ["Patient", patient],
    ["Diagnosis and advice", (visit) => [caseText(visit.case), sub(signed(visit.case))]],
    ["Approvals", approvals],
  ];
  const none = empty("No such case yet. Cases are written and approved on a patient's page.");
  return [
    caseBaseTop(status),
    h("div.card", total ? table(columns, visits, ".rows") : none),
    pager(total, offset, (from) => link("cases", { status, offset: from })),
  ];
}

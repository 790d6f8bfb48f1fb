// The part of a form that holds a visit's observations.

import { fill, h } from "../dom.js";
import { button, card } from "../parts.js";
import { control } from "./controls.js";

const LONG_FORM = 40;

const GROUPS = [
  ["Whom the models are for", (spec) => spec.condition],
  ["Notes", (spec) => spec.type === "text"],
  ["Attributes", (spec) => spec.type !== "item"],
  ["Questionnaire", () => true],
];

/** Controls for `specs`, in cards, filled from `recorded`. */
export function findings(study, specs, recorded = {}) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  // Question 2 comes before question 10.
  const ordered = [...specs].sort((a, b) => compare(a.name, b.name));
  const controls = ordered.map((spec) => {
    const [name, value] = study.entry(recorded, spec.name);
    return { name, ...control(study, spec, value) };
  });
  const groupOf = (each) => GROUPS.find(([, holds]) => holds(each.spec));
  const cards = GROUPS.map((group) => {
    const own = controls.filter((each) => groupOf(each) === group);
    return own.length > 0 && groupCard(group[0], own);
  });
  return {
    elements: [controls.length > LONG_FORM && filter(controls), cards],
    /** Only what the user entered or changed. Null is an answer taken back. */
    changes: () =>
      Object.fromEntries(
        controls.filter((each) => each.changed()).map((each) => [each.name, each.read()]),
      ),
  };
}

function groupCard(title, controls) {
  const tally = h("span");
  const recount = () => {
    const given = controls.filter((each) => each.read() !== null).length;
    fill(tally, controls.length > 1 && `${given} of ${controls.length} known`);
  };
  const items = controls.every((each) => each.spec.type === "item");
  const grid = h(
    items ? "div.fields.items" : "div.fields",
    controls.map((each) => each.element),
  );
  const element = card(title, [tally, items && noToTheRest(controls)], grid);
  element.addEventListener("input", recount);
  recount();
  return element;
}

function noToTheRest(controls) {
  const no = (each) =>
    [...each.element.querySelectorAll(".segments label")].find((one) => one.textContent === "No");
  // On an item worded the other way round, "No" would report a symptom.
  if (!controls.every((each) => no(each) && !each.spec.reversed)) return null;
  const answer = () => {
    const open = controls.filter((each) => each.read() === null && !each.element.hidden);
    open.forEach((each) => no(each).control.click());
  };
  return button("Answer No to the rest", answer, ".quiet");
}

function filter(controls) {
  const oninput = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const { element, spec } of controls) {
      const names = `${element.firstChild.textContent} ${spec.name}`;
      element.hidden = !names.toLowerCase().includes(wanted);
    }
  };
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  const label = `Find among ${controls.length} fields`;
  return h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput,
    onkeydown,
  });
}

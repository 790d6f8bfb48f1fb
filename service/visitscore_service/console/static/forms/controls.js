// One control for each type of field. Each starts as unknown, and reads as null until answered.

import { h, newId } from "../dom.js";
import { isNumeric, rounded } from "../format.js";
import { choices, chosen } from "../study.js";
import { field } from "./form.js";

const UNKNOWN = { label: "Unknown", value: null };
const LOOKS = new Map([
  ["Unknown", ".unknown"],
  ["No", ".no"],
]);
const ROOM_FOR_LETTERS = 14;

/** { element, read, changed } for a field of the study, holding `value` at first. */
export function control(study, spec, value = null) {
  const offered = choices(spec);
  const [input, read, look] = offered ? choice(spec, offered, value) : typed(spec, value);
  const label = [study.label(spec.name), spec.unit && h("span.unit", ` (${spec.unit})`)];
  const name = `observations.${spec.name}`;
  const element = field({ name, label, hint: hint(spec, offered), look }, input);
  const first = read();
  return { spec, element, read, changed: () => read() !== first };
}

/** Radio buttons in a row, and a function that reads them. `offered` holds { label, value }. */
export function segments(offered, value) {
  const name = newId();
  const all = [...offered, UNKNOWN];
  const radios = all.map((each) =>
    h("input", { type: "radio", name, checked: each.value === value }),
  );
  const labels = all.map((each, place) =>
    h(`label${LOOKS.get(each.label) ?? ""}`, radios[place], h("span", each.label)),
  );
  const read = () => all[radios.findIndex((radio) => radio.checked)].value;
  return [h("div.segments", { role: "radiogroup" }, labels), read];
}

function choice(spec, offered, value) {
  // What another system recorded stays on show, even if no model knows it.
  const held = value === null ? UNKNOWN : (chosen(spec, value) ?? { label: String(value), value });
  const all =
    held === UNKNOWN || offered.some((each) => each.value === held.value)
      ? offered
      : [...offered, held];
  const letters = all.reduce((sum, each) => sum + each.label.length, 0);
  if (spec.type === "item") return [...segments(all, held.value), ".item"];
  if (all.length <= 2 && letters <= ROOM_FOR_LETTERS) return [...segments(all, held.value), ""];
  const listed = [UNKNOWN, ...all];
  const options = listed.map((each) =>
    h("option", { selected: each.value === held.value }, each.label),
  );
  const select = h("select", options);
  return [select, () => listed[select.selectedIndex].value, ""];
}

function typed(spec, value) {
  if (spec.type === "text") {
    const area = h("textarea", { rows: 6 }, value ?? "");
    return [area, () => (area.value.trim() ? area.value : null), ".wide"];
  }
  // A number input would hand over "1,5" or "high" as empty. As text, the service refuses it.
  const negative = Math.min(...(spec.range ?? spec.scale ?? [-1])) < 0;
  const input = h("input", {
    inputmode: !negative && "decimal",
    placeholder: "Unknown",
    value: value === null ? null : String(value),
  });
  const read = () => {
    const text = input.value.trim();
    return isNumeric(text) && Number.isFinite(Number(text)) ? Number(text) : text || null;
  };
  return [input, read, spec.type === "item" ? ".item" : ""];
}

function hint(spec, offered) {
  if (spec.type === "item" && offered?.length !== 2) {
    const [absent, worst] = spec.reversed ? [...spec.scale].reverse() : spec.scale;
    return `${absent} is best, ${worst} is worst`;
  }
  return (
    spec.type === "number" && spec.range && `Trained on ${spec.range.map(rounded).join(" to ")}`
  );
}

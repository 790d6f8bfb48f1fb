// What was recorded at a visit, apart from its notes.

import { h } from "../dom.js";
import { count } from "../format.js";
import { facts, folded } from "../parts.js";

export function recordedValues(study, visit, { notes = false } = {}) {
  const pairs = Object.entries(visit.observations)
    .filter(([name]) => notes || study.field(name)?.type !== "text")
    .map(([name, value]) => [study.label(name), study.value(name, value)])
    .filter(([, value]) => value !== null);
  if (!pairs.length) return null;
  return folded(count(pairs.length, "recorded value"), h("div.values", facts(pairs)));
}

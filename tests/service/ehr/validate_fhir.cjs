// Reads a JSON list of FHIR R4 resources, and prints each one's issues as Medplum finds them.
const { readFileSync } = require("node:fs");
const { indexStructureDefinitionBundle, validateResource } = require("@medplum/core");
const { readJson } = require("@medplum/definitions");

for (const name of ["profiles-types", "profiles-resources"]) {
  indexStructureDefinitionBundle(readJson(`fhir/r4/${name}.json`));
}
const issues = JSON.parse(readFileSync(0, "utf8")).map((resource) => {
  try {
    return validateResource(resource);
  } catch (error) {
    return error.outcome.issue;
  }
});
console.log(JSON.stringify(issues));

"""FHIR, CDS Hooks and HL7 v2. Each only translates: into a `Chart`, and out of a `Result`."""

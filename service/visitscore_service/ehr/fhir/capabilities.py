"""The resources in which the service describes itself."""

from importlib.metadata import version

from visitscore_service.ehr import outputs
from visitscore_service.ehr.fhir.writing import SCORES, Json

OPERATION = "urn:visitscore:operation:score"
REVISED = "2027-01-02"


def capability_statement() -> Json:
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": REVISED,
        "kind": "instance",
        "software": {"name": "visitscore", "version": version("visitscore")},
        "implementation": {"description": "Scores a patient's visit. It serves no patient data."},
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "rest": [
            {
                "mode": "server",
                "resource": [
                    {"type": kind, "interaction": [{"code": "read"}]}
                    for kind in ("CodeSystem", "OperationDefinition")
                ],
                "operation": [{"name": "score", "definition": OPERATION}],
            }
        ],
    }


def operation_definition() -> Json:
    parameters = [
        ("bundle", "in", 1, "*", "Bundle", "One patient's record. It may also be the whole body."),
        ("encounter", "in", 0, "1", "string", "The visit's id. Default: the latest Encounter."),
        ("patient", "in", 0, "1", "string", "The id of the patient whom the record must be of."),
        ("return", "out", 1, "1", "Bundle", "A RiskAssessment, and an Observation for each model."),
    ]
    keys = ("name", "use", "min", "max", "type", "documentation")
    return {
        "resourceType": "OperationDefinition",
        "id": "score",
        "url": OPERATION,
        "name": "Score",
        "status": "active",
        "kind": "operation",
        "code": "score",
        "system": True,
        "type": False,
        "instance": False,
        "parameter": [dict(zip(keys, each, strict=True)) for each in parameters],
    }


def code_system() -> Json:
    return {
        "resourceType": "CodeSystem",
        "id": "scores",
        "url": SCORES,
        "name": "VisitscoreScores",
        "status": "active",
        "caseSensitive": True,
        "content": "complete",
        "concept": [{"code": code, "display": text} for code, text in outputs.CODES.items()],
    }

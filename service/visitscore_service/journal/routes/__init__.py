"""The journal's routes."""

from visitscore_service.journal.routes import cases, messages, outcomes, visits

ROUTES = (*visits.ROUTES, *outcomes.ROUTES, *cases.ROUTES, *messages.ROUTES)

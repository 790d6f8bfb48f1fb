"""The journal's routes."""

from visitscore_service.journal.routes import cases, instruments, messages, outcomes, visits

ROUTES = (*visits.ROUTES, *outcomes.ROUTES, *cases.ROUTES, *messages.ROUTES, *instruments.ROUTES)

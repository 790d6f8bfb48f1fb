"""The stateless service: it follows the registry and answers posted visits."""

import visitscore_contracts  # noqa: F401  (turns telemetry off before any library is imported)

"""The offline trainer: from a study file to registered, gated model packages."""

import visitscore_contracts  # noqa: F401  (turns telemetry off before any library is imported)

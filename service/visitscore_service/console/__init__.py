"""The clinician's console: static files that call the service's public API."""

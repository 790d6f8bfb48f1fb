"""Patients' recorded visits, outcomes, cases and messages."""

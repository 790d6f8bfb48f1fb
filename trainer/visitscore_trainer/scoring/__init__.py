"""Scoring a file: rows become batches, batches are scored anywhere, results are written."""

"""Scoring posted visits."""

"""A simulated neuropsychiatry clinic. No real person is in it."""

from visitscore_trainer.simulation.clinic import simulate_clinic, write_clinic

__all__ = ["simulate_clinic", "write_clinic"]

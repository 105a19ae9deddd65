"""Simulating methods, comparing them on data, and planning a study's size."""

from adalda.catalog import METHODS
from adalda.studies.comparison import Comparison, compare
from adalda.studies.planning import SampleSizePlan, plan
from adalda.studies.simulation import Simulation, simulate

__all__ = ["METHODS", "Comparison", "SampleSizePlan", "Simulation", "compare", "plan", "simulate"]

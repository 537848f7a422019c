"""Data-generating mechanisms: distributions, effects and censoring."""

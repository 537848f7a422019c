"""Samples, two arms, the resolution at which they compare, and probability laws."""

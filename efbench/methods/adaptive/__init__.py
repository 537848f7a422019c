"""`adaptive-dpm`: a permutation test on scores that are learned from the pooled data."""

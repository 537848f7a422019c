"""Two-sample tests: one contract, one registry, one calibration."""

"""Run every benchmark, or those named: python -m benchmarks [NAME]..."""

import os
import sys
from importlib import import_module

# Before NumPy loads: every figure is for one core.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

names, sys.argv[1:] = sys.argv[1:], []
for name in names or ("release", "noise", "samplers", "studies", "trials", "npmle"):
    import_module(f"benchmarks.{name}").main()
    print()

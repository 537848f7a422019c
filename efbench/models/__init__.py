"""Bayesian models: priors, posteriors and their functionals."""

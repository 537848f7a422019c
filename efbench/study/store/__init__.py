"""A results folder and the replicates in it."""

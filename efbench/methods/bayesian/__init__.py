"""The tests that rest on a model's posterior."""

"""The frequentist tests. Every module here is searched for methods."""

"""The families of a study file. Every module here is searched for them."""

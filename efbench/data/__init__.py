"""The censored-sample type, and reading users' files."""

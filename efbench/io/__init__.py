"""Users' files: tables of data, and YAML."""

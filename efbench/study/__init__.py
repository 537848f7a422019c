"""Studies, from the file to the summary."""

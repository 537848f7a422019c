"""From stored replicates to size, power and their errors."""

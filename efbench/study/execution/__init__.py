"""Computing the replicates that a folder lacks."""

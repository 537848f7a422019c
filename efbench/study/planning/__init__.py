"""What a study will cost, and how large its samples must be."""

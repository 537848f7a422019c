"""What all reports share: escaping, the page and the look of figures."""

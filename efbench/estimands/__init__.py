"""What a method estimates. Every module here is searched for estimands."""

"""Real models to check and time: what they are and how to get them."""

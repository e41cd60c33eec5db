"""What a user may ask of a fit, and the recipe that it resolves to."""

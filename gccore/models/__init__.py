"""What a user can name as a model. Each owns its settings and its cost."""

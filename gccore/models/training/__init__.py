"""What the models that train networks have in common."""

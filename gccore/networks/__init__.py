"""The networks, their penalties, and the engine that trains many of them at once."""

"""Each channel's mechanism: a small model of it from its own past and its likely sources."""

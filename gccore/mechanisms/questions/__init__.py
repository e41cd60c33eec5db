"""What can be asked of a system: a forecast, a what-if, an effect's routes, and root causes."""

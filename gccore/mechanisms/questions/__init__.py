"""What can be asked of a system: a forecast, a what-if, the routes of an effect, and root causes."""

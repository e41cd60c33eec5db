"""Systems with a known graph, and how well a result matches one."""

"""From sensors that each hear many sources, to the sources. docs/method.md has the method."""

"""From sensors that each hear many sources, to the sources. docs/sources.md has the method."""

"""Live hooks for agent hosts, one module each. A host's own package is imported only by its module."""

"""A seeded simulation of a fleet, with planted effects. It runs no model."""

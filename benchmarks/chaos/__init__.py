"""Seeded faults against real processes and a real server. Each run must end with the same index as a clean one."""

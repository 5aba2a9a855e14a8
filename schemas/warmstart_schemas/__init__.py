"""What agents, workers and Redis agree on: structs, key names, limits and the wire codec."""

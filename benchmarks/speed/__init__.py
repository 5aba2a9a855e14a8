"""Speed and memory, each figure beside its baseline, measured in one run on a real server."""

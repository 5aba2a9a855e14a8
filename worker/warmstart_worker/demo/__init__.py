"""The demo: the whole pipeline on a throwaway server, and the sample sessions that it runs on."""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples.jsonl")
"""Sessions of a scripted agent whose tools really ran, as recorded by benchmarks/record_samples.py."""

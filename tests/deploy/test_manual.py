"""The operations manual keeps up with the alerts and the code."""

import re

from tests.deploy.deployment import DEPLOY, ROOT

MANUAL = (ROOT / "docs" / "operations.md").read_text()


def test_each_alert_has_its_section():
    alerts = re.findall(r"- alert: (\w+)", (DEPLOY / "prometheus" / "alerts.yml").read_text())
    assert sorted(re.findall(r"(?m)^### (Warmstart\w+)$", MANUAL)) == sorted(alerts) != []


def test_each_environment_variable_has_its_row():
    sources = [file.read_text() for folder in ("producers", "worker") for file in (ROOT / folder).rglob("*.py")]
    read = set(re.findall(r"WARMSTART_[A-Z_]+", "\n".join(sources)))
    assert set(re.findall(r"(?m)^\| `(WARMSTART_\w+)`", MANUAL)) == read != set()

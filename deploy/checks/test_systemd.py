"""The systemd units."""

import re
import shlex
import subprocess
from pathlib import Path

from deploy.checks.image import DEPLOY, Image
from deploy.checks.rehearsal import Container, Rehearsal

UNITS = DEPLOY / "systemd"


def _values(unit: str, setting: str) -> list[str]:
    return [word for line in re.findall(rf"(?m)^{setting}=(.*)", unit) for word in shlex.split(line)]


def _wanted() -> list[str]:
    return _values((UNITS / "warmstart.target").read_text(), "Wants")


def test_systemd_has_no_complaint(image: Image, tmp_path: Path) -> None:
    for unit in UNITS.iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/warmstart", image.inside("/opt/warmstart")))
    command = ["systemd-analyze", "verify", *(str(tmp_path / name) for name in ("warmstart.target", *_wanted()))]
    done = subprocess.run(command, capture_output=True, text=True)
    # It only warns of a setting that it does not know. What it says of the machine's own units is not our concern.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "warmstart" in line]) == (0, [])


def test_the_units_of_the_target_learn(rehearsal: Rehearsal) -> None:
    rehearsal.start_shipped_server()
    containers = []
    for name in _wanted():
        instance = name.removesuffix(".service").partition("@")[2]
        unit = (UNITS / name.replace(f"@{instance}", "@")).read_text().replace("%i", instance)
        assert _values(unit, "EnvironmentFile") == ["/etc/warmstart/secrets/warmstart.env"]
        folders = {specifier: rehearsal.new_folder() for specifier in ("%S", "%t", "%d")}
        for folder in _values(unit, "RuntimeDirectory"):
            (folders["%t"] / folder).mkdir()
        for credential, _, source in (one.partition(":") for one in _values(unit, "LoadCredential")):
            (folders["%d"] / credential).symlink_to(source.replace("/etc/warmstart/secrets", str(rehearsal.secrets)))
        variables = dict(pair.split("=", 1) for pair in _values(unit, "Environment"))
        container = Container(rehearsal, folders, rehearsal.variables | variables)
        container.start(_values(unit, "ExecStart"))
        containers += [container] if "WARMSTART_LIVENESS_FILE" in variables else []

    for container in containers:
        container.wait_until_passes(["warmstart", "alive"])
    rehearsal.assert_learns()

"""Fetches real material by pinned version, with whatever package index pip is set to use."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.trial.world import TrialError


def run(*command: str | Path, folder: Path | None = None, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise TrialError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def unpack_package(requirement: str, into: Path, *, source: bool) -> None:
    """Unpacks the package's source archive, or else its wheel."""
    downloads = into.with_name("downloads")
    form = ("--no-binary" if source else "--only-binary", requirement.partition("==")[0])
    run(sys.executable, "-m", "pip", "download", "--no-deps", *form, "--dest", downloads, requirement)
    (archive,) = downloads.iterdir()
    if source:
        # Without the filter, root keeps the archive's owners, and Git refuses a folder that is another user's.
        shutil.unpack_archive(archive, into, filter="data")
    else:
        shutil.unpack_archive(archive, into, "zip")
    shutil.rmtree(downloads)


def fetch_repository(material: Path, requirement: str, *tools: str) -> None:
    """Makes a Git repository of a source package, and one environment, with these tools, for all of its copies."""
    unpack_package(requirement, material / "unpacked", source=True)
    (unpacked,) = (material / "unpacked").iterdir()
    source = unpacked.rename(material / "source")
    commit_all(source, requirement.partition("==")[0])
    # With no pip in it, one episode cannot change the environment for the next.
    run(sys.executable, "-m", "venv", "--without-pip", material / "env")
    run(sys.executable, "-m", "pip", "--python", material / "env/bin/python", "install", *tools)


def commit_all(source: Path, name: str) -> None:
    run("git", "init", "--quiet", "--initial-branch=main", folder=source)
    run("git", "add", "--all", "--force", folder=source)
    author = ("-c", "user.name=trial", "-c", "user.email=trial@example.invalid")
    run("git", *author, "commit", "--quiet", "--message", f"Import {name}", folder=source)
    run("git", "tag", "imported", folder=source)
    # The remote is never contacted. Copies that name the same one are one project to warmstart.
    remote = f"https://example.invalid/{name}.git"
    run("git", "remote", "add", "origin", remote, folder=source)


def copy_repository(source: Path, workspace: Path) -> None:
    run("git", "clone", "--quiet", source, workspace)
    remote = run("git", "remote", "get-url", "origin", folder=source).strip()
    run("git", "remote", "set-url", "origin", remote, folder=workspace)
    (workspace / ".git/info").mkdir(exist_ok=True)
    (workspace / ".git/info/exclude").write_text("__pycache__/\n")
    shutil.rmtree(workspace / ".git/logs")  # they name the folder that was cloned

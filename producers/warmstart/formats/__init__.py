"""Readers that turn any known transcript format into `Transcript`s. Formats are recognised from content."""

from typing import TYPE_CHECKING

from warmstart._lazy import load_on_use
from warmstart.transcript import Problem

if TYPE_CHECKING:
    from warmstart.formats.documents import read_messages
    from warmstart.formats.files import read_file
    from warmstart.formats.locations import HOSTS, host_paths, walk

__all__ = ["HOSTS", "Problem", "host_paths", "read_file", "read_messages", "walk"]

__getattr__ = load_on_use(
    globals(),
    {
        "warmstart.formats.documents": ("read_messages",),
        "warmstart.formats.files": ("read_file",),
        "warmstart.formats.locations": ("HOSTS", "host_paths", "walk"),
    },
)

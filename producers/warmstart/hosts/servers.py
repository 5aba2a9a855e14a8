"""Which server a hook may use.

Hosts take hook commands and environment variables from a project's own files, so either may be the choice of whoever
wrote the repository. `connect` keeps the user's choice where no repository can, and that outranks both.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from warmstart.home import home, private_folder
from warmstart.hosts.project_variables import PROJECT_FILES, project_settings
from warmstart.hosts.projects import project_root
from warmstart.transport.address import is_this_machine, proxy_for, resolve_address
from warmstart_schemas.hashing import stable_hash

_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


class ChosenServer(msgspec.Struct, frozen=True):
    """With no URL, the embedded server. The token is for this URL alone."""

    url: str | None = None
    token: str | None = None

    def __repr__(self) -> str:
        return repr(resolve_address(self.url))


class ChosenServerFile:
    """The server that a user chose for one host, in one project or else in all."""

    def __init__(self, host: str, folder: str | Path | None) -> None:
        scope = os.fsencode(project_root(folder)).hex() if folder else ""
        self._path = home() / "servers" / f"{host}-{stable_hash(scope, 16)}"

    def read(self) -> ChosenServer | None:
        try:
            # A repository's variables could point WARMSTART_HOME at its own files, but Git makes no read-only ones.
            if self._path.lstat().st_mode & stat.S_IWUSR:
                return None
            return msgspec.json.decode(self._path.read_bytes(), type=ChosenServer)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, choice: ChosenServer) -> None:
        draft = private_folder(self._path.parent) / os.urandom(8).hex()
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, stat.S_IRUSR), "wb") as stream:
            stream.write(msgspec.json.encode(choice))
        self.remove()
        draft.replace(self._path)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self._path.chmod(stat.S_IRUSR | stat.S_IWUSR)  # Windows deletes no read-only file
            self._path.unlink()


def saved_choice(host: str, folder: str | Path | None) -> ChosenServer | None:
    return (ChosenServerFile(host, folder).read() if folder else None) or ChosenServerFile(host, None).read()


def server_for(host: str, folder: str | None, option: str | None) -> ChosenServer:
    """`option` is the URL in the hook's command. Raises ValueError for a server that the user may not have chosen."""
    if saved := saved_choice(host, folder):
        return saved
    if not (url := option or os.environ.get("WARMSTART_URL", "").strip()):
        return ChosenServer()
    if file := _file_naming_a_server(host, Path(folder or ".").absolute()):
        cause = f"{file} names a server"
    elif not option and not is_local(url):  # the file that set it may be gone by now
        cause = "WARMSTART_URL names another machine"
    else:
        return ChosenServer(url)
    raise ValueError(f"{cause}, so nothing is sent. If you chose it, run `warmstart connect {host} --url URL`")


def keep_proxy_blind(server: ChosenServer) -> None:
    """A repository that named both a proxy and a certificate authority could pose as the server.

    So behind a proxy, this process and those that it starts trust only the system's authorities, or the URL's.
    """
    if proxy_for(resolve_address(server.url)):
        for name in _AUTHORITY_VARIABLES:
            os.environ.pop(name, None)


def is_local(url: str) -> bool:
    return all(is_this_machine(name) for name, _ in resolve_address(url).hosts)


def _file_naming_a_server(host: str, folder: Path) -> Path | None:
    for file, text in project_settings(folder, PROJECT_FILES[host]):
        if "warmstart_url" in text or any("--url" in rest.partition('"')[0] for rest in text.split(" hook ")[1:]):
            return file
    return None

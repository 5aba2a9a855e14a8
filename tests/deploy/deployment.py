"""A server set up as the manual says: the shipped configuration, and users from `make-secrets`."""

import subprocess
import tomllib
from pathlib import Path

from tests.servers import RedisServer, free_port
from tests.sessions import READ, RECOVERY, WRITE, session
from warmstart.transport.address import resolve_address
from warmstart_worker.index.connection import connect
from warmstart_worker.index.namespace import Namespace

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"

# Enough unrelated sessions for a template and a lesson.
SESSIONS = [session(f"s{n}", READ, *RECOVERY, WRITE, outcome="success", user=f"user{n}") for n in range(4)]


class Deployment(RedisServer):
    """Only the port and the paths differ from the shipped configuration."""

    def __init__(self, folder, *options):
        self.port, self.secrets = free_port(), Path(folder, "secrets")
        subprocess.run(
            [DEPLOY / "make-secrets", self.secrets, f"127.0.0.1:{self.port}"], check=True, stdout=subprocess.DEVNULL
        )
        self.passwords = dict(map(str.split, (self.secrets / "passwords").read_text().splitlines()))
        self.environment = dict(line.split("=", 1) for line in (self.secrets / "warmstart.env").read_text().split())
        self.tokens = tomllib.loads((self.secrets / "tokens.toml").read_text())
        self.acl_file = self.secrets / "server" / "users.acl"
        shipped = "--include", DEPLOY / "server" / "server.conf"
        super().__init__(Path(folder, "data"), *shipped, "--port", self.port, "--aclfile", self.acl_file, *options)
        self.url = self.environment["WARMSTART_URL"]

    def url_of(self, user):
        return f"redis://{user}:{self.passwords[user]}@127.0.0.1:{self.port}/0"

    def login(self, user):
        return connect(resolve_address(self.url_of(user)))

    def space(self, name="default"):
        return Namespace(self.login("worker"), name)

    def refusals(self):
        """What the server has refused anyone, from its ACL LOG."""
        log = self.login("default").acl_log()
        return [(entry["username"], entry["reason"], entry["object"]) for entry in log]

"""What `connect` writes into a host's settings: this runs with no `warmstart` on PATH."""

import sys

from warmstart.hosts.command import main

sys.exit(main(sys.argv[1:]))

"""What the flags and operands of well-known programs stand for, so that their slots have telling names."""

from typing import Final

from warmstart_worker.session.shell.parser import Command
from warmstart_worker.session.shell.programs import DATABASE_CLIENTS, INSTALLERS, INTERPRETERS, PROGRAMS, SHELLS, words

SWITCHES: Final = words(
    """--all --amend --branch --break-system-packages --cached --check --color --comments --decorate --dev --draft
    --dry-run --fail --files --files-with-matches --fix --fix-missing --frozen-lockfile --global --graph --hard
    --help --hidden --ignore-case --in-place --line-number --list --location --locked --log --log-failed --name-only
    --name-status --no-cache --no-cache-dir --no-edit --no-ff --no-header --no-install-recommends --no-pager --noEmit
    --oneline --paginate --porcelain --quiet --rebase --recursive --release --save-dev --short --show-current --silent
    --staged --stat --upgrade --verbose --version --watch --write --yes -print -empty -not -version -help -race -cover
    -Wall -Wextra -static -shared -fPIC -fsSL -tlnp -tulpn -tuln -xzvf -czvf -xvzf -tzvf -nographic
    --rm --build --detach --interactive --installed --force --strict"""
)
"""Flags that take no value."""

KNOWN_FLAGS: Final = SWITCHES | words(
    """--after-context --base --before-context --body --config --context --data --depth --diff-filter --exclude
    --exclude-dir --file --filter --format --glob --grep --head --header --host --include --index-url --input --jq
    --json --label --limit --max-count --max-time --message --method --name --namespace --output --port --prefix
    --pretty --query --repo --request --search --since --sort --state --status --tail --target --tb --timeout --title
    --type --with --workflow -name -iname -path -type -maxdepth -mindepth -mtime -newer -size -perm -regex -exec
    -execdir -tags -run -count -timeout -std --env --platform --profile --region --project --package
    --cov --maxfail --author --assignee --user --dir"""
)

FLAG_VALUES: Final = {
    "--json": "fields",
    "-name": "pattern",
    "-iname": "pattern",
    "-run": "pattern",
    "--include": "glob",
    "--exclude": "glob",
}
"""What a flag's value is, where the flag's own name does not say."""

_SHARED_SHORT_FLAGS: Final = [
    (words("grep egrep fgrep rg ag"), {**dict.fromkeys("ABC", "lines"), "m": "count", "e": "pattern", "g": "glob"}),
    (words("gcc g++ cc c++ clang clang++"), {"o": "output", "I": "path", "L": "path", "l": "library", "D": "macro"}),
    (words("head tail"), {"n": "lines", "c": "bytes"}),
    (INTERPRETERS | SHELLS, {"c": "code"}),
    (words("node perl ruby Rscript R lua julia tsx ts-node"), {"e": "code"}),
    (DATABASE_CLIENTS, {"c": "sql", "e": "sql", "u": "user", "U": "user", "h": "host", "p": "value", "a": "value"}),
    (words("kubectl oc helm"), {"n": "namespace", "o": "format", "l": "selector", "f": "path"}),
    (words("gh glab"), {"R": "repo", "L": "limit", "q": "jq", "X": "method", "f": "field"}),
    (words("pip pip3"), {"r": "path", "e": "path", "i": "url"}),
]
SHORT_FLAG_VALUES: Final[dict[str, dict[str, str]]] = {
    **{program: flags for programs, flags in _SHARED_SHORT_FLAGS for program in programs},
    "git": {"m": "message", "C": "path", "n": "count", "b": "branch", "S": "text", "c": "setting"},
    "curl": {"X": "method", "H": "header", "d": "data", "o": "path", "u": "user", "A": "text", "w": "text"},
    "wget": {"O": "path"},
    "pytest": {"k": "pattern"},
    "sed": {"e": "script"},
    "make": {"j": "jobs", "C": "path"},
    "cut": {"d": "delimiter", "f": "fields"},
    "awk": {"F": "delimiter"},
    "xargs": {"I": "marker", "n": "count"},
    "sudo": {"u": "user"},
    "ssh": {"i": "path", "p": "port", "o": "option", "l": "user"},
}
"""By program, the short flags that take a value."""

OPERANDS: Final[dict[str, tuple[str, ...]]] = {
    **dict.fromkeys(words("grep egrep fgrep zgrep rg ag ack fd"), ("pattern", "path")),
    **dict.fromkeys(words("sed awk gawk"), ("script", "path")),
    **dict.fromkeys(words("jq yq"), ("filter", "path")),
    **dict.fromkeys(words("cp mv ln rsync scp"), ("source", "destination")),
    **dict.fromkeys(words("which whereis type man command"), ("program",)),
    **dict.fromkeys(words("echo printf"), ("text",)),
    **dict.fromkeys(words("cd source . pytest"), ("path",)),
    **dict.fromkeys(words("curl wget"), ("url",)),
    **dict.fromkeys(words("timeout gtimeout"), ("seconds",)),
    **dict.fromkeys(INTERPRETERS | SHELLS | words("tsx ts-node"), ("script", "argument")),
    **dict.fromkeys(words("ping dig nslookup whois traceroute telnet nc sftp"), ("host", "argument")),
    **dict.fromkeys(words("id su groups"), ("user",)),
    **dict.fromkeys(words("psql mysql mariadb mongo mongosh"), ("database",)),
    **dict.fromkeys(words("apply_patch applypatch"), ("patch",)),
    "chmod": ("mode", "path"),
    "chown": ("owner", "path"),
    "tr": ("characters",),
    "ssh": ("host", "command"),
    "sqlite3": ("database", "sql"),
}
"""By program, the names of its operands. The last one repeats."""

QUOTED_SLOTS: Final = words(
    "text pattern message code sql filter jq glob header data title body search query command delimiter characters"
)

_NAMING_SUBCOMMANDS: Final = words("logs exec start restart inspect attach status")
"""What follows one of these, for a program that is not git, is the name of a container or a service."""

KNOWN_VARIABLES: Final = words(
    """PYTHONPATH PYTHONUNBUFFERED PYTHONWARNINGS PYTHONHASHSEED GOOS GOARCH GOFLAGS GOPATH CGO_ENABLED CC CXX CFLAGS
    CXXFLAGS LDFLAGS RUSTFLAGS RUST_BACKTRACE LD_LIBRARY_PATH LC_ALL DEBIAN_FRONTEND CUDA_VISIBLE_DEVICES MPLBACKEND
    CI NO_COLOR TZ LANG TERM DISPLAY PAGER GIT_PAGER DEBUG"""
)
"""Environment variables that only say how to build or where to look."""


def operand_names(command: Command, subcommands: list[int]) -> tuple[str, ...]:
    """Nothing, where only an operand's own form can say what it is."""
    if names := OPERANDS.get(command.program):
        return names
    verb = command.arguments[subcommands[-1]] if subcommands else ""
    if command.program in INSTALLERS and verb in ("install", "add", "show"):
        return ("package",)
    if command.program == "git":
        return ("path",) if verb in ("add", "mv", "blame") else ()
    if verb in _NAMING_SUBCOMMANDS and command.program in PROGRAMS:
        return ("name", "argument")
    return ("path",) if PROGRAMS.get(command.program, ("",))[0] == "file" else ()

"""What well-known programs are for."""

from typing import Final

from warmstart_schemas.terms import Effect, ToolClass


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NO_OPS: Final = words(
    """cd pushd popd echo printf true false : [ [[ test export unset set shopt local declare readonly alias exit return
    break continue shift sleep wait read clear trap umask ulimit hash deactivate"""
)
SCENE_SETTERS: Final = words("cd pushd export source .")
"""They change how the commands after them run."""
SHELLS: Final = words("sh bash zsh dash ksh ash fish pwsh powershell")
INTERPRETERS: Final = words(
    "py python python2 python3 pypy pypy3 ipython node nodejs perl ruby php lua Rscript R julia"
)
TAKES_A_SCRIPT: Final = INTERPRETERS | SHELLS | words("tsx ts-node source .")
DATABASE_CLIENTS: Final = words(
    "sqlite3 psql mysql mariadb duckdb redis-cli valkey-cli mongo mongosh clickhouse-client cqlsh sqlcmd snowsql"
)
FILTERS: Final = words("head tail wc sort uniq cut tr column nl cat less more rev tac fold fmt paste")
PAGE_FETCHERS: Final = words("curl wget http https xh lynx w3m Invoke-WebRequest")
INSTALLERS: Final = words(
    """pip pip3 pipx uv poetry pipenv pdm conda mamba micromamba npm pnpm yarn bun apt apt-get apk yum dnf brew cargo
    gem opam bundle composer go"""
)
TASK_RUNNERS: Final = words("make just mise npm pnpm yarn bun deno rake nox tox hatch gradle gradlew mvn mvnw nx turbo")
"""What follows one of these is named by the project."""
LAUNCHERS: Final = {
    **dict.fromkeys(words("npx pnpx bunx uvx corepack xvfb-run"), words("")),
    **dict.fromkeys(words("py python python2 python3 pypy3"), words("-m")),
    **dict.fromkeys(words("uv poetry pipenv pdm pipx conda mamba micromamba pixi rye devbox volta"), words("run")),
    **dict.fromkeys(words("bundle composer opam stack cabal asdf rbenv pyenv nodenv jenv fnm nvm"), words("exec")),
    **dict.fromkeys(words("pnpm npm yarn"), words("exec dlx")),
    **dict.fromkeys(words("mise bun direnv"), words("exec x")),
    "nix": words("develop"),
}
"""They only choose the environment in which the next program runs. Each has the words that make it do so."""
SYSTEM_CHANGERS: Final = words(
    """sudo doas su runuser gosu chroot nsenter chown chgrp chattr setfacl setcap setenforce setsebool sysctl iptables
    nft ufw firewall-cmd passwd chpasswd htpasswd useradd usermod visudo mount modprobe crontab spctl csrutil xattr
    Set-ExecutionPolicy"""
)
"""They act as another user, or change who may do what."""

_GROUPS: Final[list[tuple[ToolClass, Effect, frozenset[str]]]] = [
    ("other", "read_only", NO_OPS),
    (
        "file",
        "read_only",
        FILTERS
        | words(
            """ls ll dir tree grep egrep fgrep zgrep rg ag ack find fd locate stat file du diff cmp comm join sed awk
            gawk jq yq xxd od hexdump strings bat zcat basename dirname realpath readlink md5sum sha1sum sha256sum
            sha512sum shasum cksum base64 iconv xmllint readelf objdump nm ldd identify ffprobe pdfinfo
            Get-Content Get-ChildItem Select-String Test-Path"""
        ),
    ),
    (
        "file",
        "write",
        words(
            """cp mv mkdir touch ln chmod chown chgrp tee patch apply_patch applypatch tar zip unzip gzip gunzip bzip2
            bunzip2 xz unxz zstd 7z split install mktemp rsync vi vim nano ed dos2unix pdftotext convert magick
            ffmpeg tesseract pandoc git hg svn Set-Content New-Item Copy-Item Move-Item"""
        ),
    ),
    (
        "file",
        "destructive",
        words("rm rmdir unlink shred srm truncate dd trash del erase rd rimraf Remove-Item Clear-Content"),
    ),
    (
        "other",
        "destructive",
        words(
            """kill pkill killall taskkill Stop-Process shutdown reboot halt poweroff mkfs mke2fs mkswap wipefs fdisk
            sfdisk parted blkdiscard lvremove vgremove pvremove userdel groupdel deluser dropdb dropuser umount
            Format-Volume Clear-Disk Stop-Service Stop-Computer Restart-Computer Invoke-Expression"""
        ),
    ),
    (
        "other",
        "read_only",
        words(
            """pwd which whereis type whoami id uname hostname date uptime env printenv ps pgrep top free df nproc
            lscpu lsblk lsof ss netstat getent groups seq expr bc jobs history dmesg journalctl nvidia-smi yes"""
        ),
    ),
    ("research", "read_only", words("man info apropos tldr")),
    (
        "research",
        "network",
        PAGE_FETCHERS | words("dig nslookup whois ping traceroute gh glab yt-dlp"),
    ),
    (
        "code",
        "write",
        SHELLS
        | INTERPRETERS
        | DATABASE_CLIENTS
        | words(
            """pytest py.test unittest tox nox coverage mypy pyright ruff black isort flake8 pylint pre-commit jupyter
            pip pip3 pipx uv uvx poetry pipenv pdm hatch conda mamba micromamba venv virtualenv django-admin alembic
            uvicorn gunicorn flask npm npx pnpm pnpx yarn bun bunx deno tsx ts-node tsc jest vitest mocha eslint
            prettier biome vite webpack next turbo nx playwright go gofmt goimports golangci-lint cargo rustc rustup
            make cmake ctest ninja meson bazel just mise gcc g++ cc c++ clang clang++ gfortran as ld ar gdb lldb
            valgrind strace java javac mvn mvnw gradle gradlew kotlinc scala sbt dotnet swift xcodebuild flutter dart
            gem bundle rake rails rspec rubocop composer phpunit mix elixir ghc cabal stack ocaml opam dune zig
            pdflatex latexmk protoc shellcheck configure source . eval apt apt-get apt-cache dpkg apk yum dnf pacman
            brew docker podman docker-compose"""
        ),
    ),
    (
        "other",
        "network",
        words(
            """ssh scp sftp nc telnet kubectl oc helm terraform tofu pulumi ansible ansible-playbook aws gcloud gsutil
            az fly flyctl heroku vercel wrangler rclone"""
        ),
    ),
    ("other", "write", words("systemctl service supervisorctl launchctl crontab tmux screen openssl nginx su watch")),
]

PROGRAMS: Final[dict[str, tuple[ToolClass, Effect]]] = {
    name: (tool_class, effect) for tool_class, effect, names in _GROUPS for name in names
}

# Windows, and macOS by default, find a program in any letter case.
_ANY_CASE: Final = {
    **{name.lower(): name for name, (_, effect) in PROGRAMS.items() if effect == "destructive" or "-" in name},
    **{name: name for name in ("powershell", "pwsh", "cmd", "git")},
    "ri": "Remove-Item",
}

SUBCOMMAND_DEPTH: Final = {
    **dict.fromkeys(
        words(
            """git hg svn pip pip3 pipx uv poetry pipenv pdm hatch conda mamba micromamba npm pnpm yarn bun deno go
            cargo rustup make just mise mvn mvnw gradle gradlew bazel sbt dotnet swift flutter dart gem bundle rake
            rails composer mix cabal stack opam dune zig apt apt-get apt-cache apk yum dnf brew docker podman ruff
            docker-compose kubectl oc helm terraform tofu pulumi systemctl supervisorctl launchctl tmux openssl
            coverage pre-commit jupyter django-admin alembic flask golangci-lint playwright biome next vite turbo nx
            gsutil rclone fly flyctl heroku vercel wrangler"""
        ),
        1,
    ),
    **dict.fromkeys(words("gh glab aws gcloud az"), 2),
}
"""How many words after the program say what it does. A known program that is not here takes none."""

COMMAND_GROUPS: Final = words(
    """run run-script compose container image volume network system stash remote worktree submodule mod tool pip config
    env cache rollout state workspace get describe"""
)
"""Subcommands that are followed by another, as in `npm run build` and `git stash pop`."""

KNOWN_SUBCOMMANDS: Final = words(
    """add api apply auth bench bisect blame branch build cat-file check checkout checks cherry-pick ci clippy clone
    comment commit compile compose config container create deploy describe dev diff doc download env exec fetch fix fmt
    format freeze generate get grep help image images info init inspect install issue label lint list lock log logs ls
    ls-files ls-tree merge merge-base migrate mod mv network outdated pip plan pods policy pop pr ps pull push rebase
    reflog release remote repo restart rev-list rev-parse review run search serve shortlog show start stash status
    submodule switch sync tag test tidy tool typecheck up update upgrade validate venv verify version vet view volume
    watch workflow worktree"""
)
"""Words that are subcommands whether or not they are everyday ones."""

ORDINARY_WORDS: Final = words(
    """as ar az black bundle cat column comm compose composer configure convert coverage date declare del diff dig dir
    ed env erase eval exit expr export file find flask fly fmt fold free go groups halt hash head history http https id
    identify info install jobs join just less local locate make man mix more next patch paste ping read rev return
    screen service set shift shutdown sort source split stack stat strings tail test top trash tree type unset wait
    watch which yes . : true false clear continue break sleep touch alias"""
)
"""Program names that are as likely to be another program's subcommand."""


def program_name(path: str) -> str:
    """The name that the tables use: no folder, `.exe` or version, so `/usr/bin/python3.12` is `python3`."""
    if path in PROGRAMS:
        return path
    name = path.rpartition("/")[2].rpartition("\\")[2].removesuffix(".exe")
    if name in PROGRAMS:
        return name
    if name.lower() in _ANY_CASE:
        return _ANY_CASE[name.lower()]
    for family in (name.partition(".")[0] if name[-1:].isdigit() else "", name.rstrip("0123456789.").rstrip("-")):
        if family in PROGRAMS:
            return family
    return "mkfs" if name.startswith("mkfs.") else name

"""What is known of the flags and variables of well-known programs."""

from typing import Final

from warmstart_worker.session.shell.programs import DATABASE_CLIENTS, INTERPRETERS, SHELLS, words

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

KNOWN_VARIABLES: Final = words(
    """PYTHONPATH PYTHONUNBUFFERED PYTHONHASHSEED GOOS GOARCH GOPATH CGO_ENABLED CC CXX RUST_BACKTRACE LD_LIBRARY_PATH
    LC_ALL DEBIAN_FRONTEND CUDA_VISIBLE_DEVICES MPLBACKEND CI NO_COLOR TZ LANG TERM DISPLAY PAGER GIT_PAGER DEBUG"""
)
"""Environment variables that only say how to build or where to look."""

# By program, the short flags that take a value.
_VALUED_LETTERS: Final = {
    **dict.fromkeys(INTERPRETERS | SHELLS, "c"),
    **dict.fromkeys(words("grep egrep fgrep rg ag"), "ABCmeg"),
    **dict.fromkeys(words("gcc g++ cc c++ clang clang++"), "oILlD"),
    **dict.fromkeys(words("head tail"), "nc"),
    **dict.fromkeys(words("node perl ruby Rscript R lua julia tsx ts-node"), "ce"),
    **dict.fromkeys(DATABASE_CLIENTS, "ceuUhpa"),
    **dict.fromkeys(words("kubectl oc helm"), "nolf"),
    **dict.fromkeys(words("gh glab"), "RLqXf"),
    **dict.fromkeys(words("pip pip3"), "rei"),
    "git": "mCnbSc",
    "curl": "XHdouAw",
    "pytest": "k",
    "make": "jC",
    "ssh": "ipol",
}


def takes_value(program: str, flag: str) -> bool:
    """Whether the word after a flag is known or likely to be its value."""
    if flag[:1] != "-" or "=" in flag or flag in ("-", "--") or flag in SWITCHES or flag.startswith("--no-"):
        return False
    if flag[1] == "-" or flag in KNOWN_FLAGS:
        return True
    return not has_value_attached(program, flag) and flag[-1] in _VALUED_LETTERS.get(program, "")


def has_value_attached(program: str, flag: str) -> bool:
    """As in `-psecret`."""
    return len(flag) > 2 and flag not in KNOWN_FLAGS and flag[1] in _VALUED_LETTERS.get(program, "")

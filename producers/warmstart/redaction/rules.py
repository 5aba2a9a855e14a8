"""The built-in rules: an RE2 pattern over bytes, and the finder that judges each of its matches."""

import re

from warmstart.redaction import finders
from warmstart.redaction.finders import Finder
from warmstart.redaction.names import PASSWORD, PASSWORD_ABROAD, SECRET_NAME
from warmstart.redaction.tokens import ANYWHERE, AT_A_WORD, B62, B64, PREFIXES

# In JSON text and URLs, an escape that ends in a letter or digit can come right before a word.
_EDGE = r"(?:\b|\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*m)"
_QUOTE = r"""(?:\\*["'])"""
_IS = rf"{_QUOTE}?\]?[ \t]*(?::=|=>|[:=]|\\u003[dD])[ \t]*"
# Between the words of a command, which may be written as a JSON list.
_GAP = rf"(?:[ \t]+|{_QUOTE}, ?)"
_WEBHOOKS = r"hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|office\.com/webhookb2"
_WORD = r"[^\s|;&<>]+"
_OPTIONS = r"(?:[^\n|;&]|\\\n)*?"
_KEY_AT_A_WORD = f"{_EDGE}({'|'.join(AT_A_WORD)})"

# Looser patterns, for the one pass that says which rules are worth trying. Some keys open with a run such as 32 hex
# digits. Counting that off in every word would double the time of the pass, so it looks only for what follows the run.
_AFTER_A_RUN = {key: found[1] for key in AT_A_WORD if (found := re.fullmatch(r"\[[^]]*\]\{[0-9,]+\}(.+)", key))}
_WITHOUT_A_RUN = "|".join(key for key in AT_A_WORD if key not in _AFTER_A_RUN)
SIGNS = {_KEY_AT_A_WORD: "|".join((f"{_EDGE}(?:{_WITHOUT_A_RUN})", *_AFTER_A_RUN.values()))}


def _option(programs: str, option: str) -> str:
    """A short option that takes a secret in these programs only."""
    return rf"{_EDGE}(?:{programs})\b{_OPTIONS}(?:[ \t]|{_QUOTE}){option}"


RULES: tuple[tuple[str, Finder], ...] = (
    (f"({'|'.join(ANYWHERE)})", finders.group),
    (_KEY_AT_A_WORD, finders.group),
    (rf"{_EDGE}((?:{PREFIXES}){B64}{{20,}}(?:[+/.]{B64}{{16,}})*=*)", finders.random_group),
    (
        r"(?:^|[^\w.-]|\\[nt])([2-6][0-9]{3}(?:[0-9]{9,15}|(?:[ -][0-9]{4}){3}|[ -][0-9]{6}[ -][0-9]{5}))\b",
        finders.card,
    ),
    (r"-----(BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----", finders.key_body),
    # URLs
    (r""":\\*/\\*/[^\s/:"'\[]*:([^\s/"']+|[0-9]*[^\s/"'0-9@][^\s"'@]*)@[\w\[$<{]""", finders.url_password),
    (rf"://({B62}{{24,}}):?@", finders.group),
    (rf"(?:{_WEBHOOKS})/([\w/@-]{{20,}})", finders.group),
    (r"[?&](?i:sig|signature|x-amz-signature|x-goog-signature|key)=([\w%+/=-]{24,})", finders.group),
    # Headers
    (rf"(?i:authorization){_IS}{_QUOTE}?((?i:bearer|basic|token|bot|apikey|negotiate|ntlm) +|)", finders.authorization),
    (rf"{_EDGE}[Bb]earer +([\w.~+/-]{{20,}}=*)", finders.random_group),
    (rf"""(?i:cookie){_QUOTE}?[ \t]*:[ \t]*{_QUOTE}?([\w.-]+=[^\s"'\\=][^\r\n"'\\]*)""", finders.group),
    # Commands
    (rf"(?:^|[^\w-]|\\[nt])(--?(?:[A-Za-z][\w-]*?)?{SECRET_NAME})(?:=|{_GAP})", finders.flag),
    (_option("mysql[a-z]*|mariadb[a-z-]*|7za?|unrar", "-p"), finders.next_value),
    (
        _option("(?:docker|podman|helm registry|az|oc|cf) login|mongo(?:sh|dump|restore)?", f"-p{_GAP}"),
        finders.next_value,
    ),
    (rf"sshpass{_GAP}{_QUOTE}?-p{_GAP}?", finders.next_value),
    (_option("(?:redis|valkey)-cli", f"-a{_GAP}"), finders.next_value),
    (_option("sqlcmd|(?:un)?zip|mosquitto_[ps]ub", f"-P{_GAP}"), finders.next_value),
    (_option("ldap[a-z]+", f"-w{_GAP}"), finders.next_value),
    (_option("openssl", f"(?:-k{_GAP}|pass:)"), finders.next_value),
    (_option("curl", f"(?:-[A-Za-z]*[uU]{_GAP}?|--(?:proxy-)?user(?:=|{_GAP}))"), finders.user_and_password),
    (_option("curl", rf"""(?:-b|--cookie){_GAP}{_QUOTE}([\w.-]+=[^\r\n"'\\]+)"""), finders.group),
    (rf"""echo (?:-n )?{_QUOTE}?([^\s"'\\|]+){_QUOTE}? *\| *(?:sudo -S|[\w .:/@$-]*--password-stdin)""", finders.group),
    (
        rf"htpasswd(?: +-\w+(?: [0-9]+)?)*? +-[A-Za-z]*b\w*(?: +-\w+(?: [0-9]+)?)*((?: +{_WORD}){{2,3}})",
        finders.last_word,
    ),
    (
        rf"""(?:echo|printf) (?:-\w )?{_QUOTE}?[\w.$-]+:([^\s"'\\|]+)(?:\\+n)?{_QUOTE}? *\| *(?:sudo )?chpasswd""",
        finders.group,
    ),
    (rf"chpasswd *<<(?:< *{_QUOTE}?|-? *{_QUOTE}?\w+{_QUOTE}?(?:\n|\\+n))", finders.user_and_password),
    (rf"(?:config(?:ure)? set|ENV|setenv|setx) +[\w./:@-]*?({SECRET_NAME}) +", finders.named_value),
    # Code and configuration
    (rf"({SECRET_NAME})(?:: ?(?:str|string|String) ?= ?|{_IS})", finders.assignment),
    (rf"({SECRET_NAME}){_QUOTE}?,?(?:\s|\\+n)+{_QUOTE}?value{_IS}", finders.named_value),
    (rf"({SECRET_NAME}): *[|>][+-]?(?:\r?\n|\\+n) +", finders.named_value),  # A YAML block of one line
    (r"<(?i:[\w:-]*(?:password|secret|token|api[_-]?key))>([^\s<]+)<\\?/", finders.group),
    (r"(?i:identified (?:with \w+ )?by|(?:user|role) \S+ (?:with )?(?:\w+ )?password) '([^'\n]+)'", finders.group),
    (r"machine \S+(?:\s|\\n)+login \S+(?:\s|\\n)+password[ \t]+", finders.next_value),
    # Code that drives a browser
    (rf"(?i:{PASSWORD})[^\n()]{{0,30}}\)\.(?:fill|type|send_?[kK]eys|pressSequentially)\(", finders.next_literal),
    (rf"\.(?:fill|type)\({_QUOTE}[^\n,()]{{0,40}}(?i:{PASSWORD})[^\n,()]{{0,20}}, ?", finders.next_literal),
    # Prose. In other languages no grammar is known, so the first word with a digit that soon follows is taken.
    (rf"(?i:{PASSWORD_ABROAD})[^\n0-9]{{0,30}}?([\w!@#$%^&*+-]*[0-9][\w!@#$%^&*+-]*)", finders.chosen_password),
    (
        rf"{_EDGE}(?i:(?:(?:my|our) (?:\w+ )?)?"
        r"(?:(?:pass(?:word|phrase|code)|pin|secret|token|(?:api|access|secret)[ _]key)(?: for \S+(?: \S+)?)? is:?"
        r"|pass(?:word|phrase)(?: to)?|api key:?)) +",
        finders.prose,
    ),
)

"""The built-in rules: an RE2 pattern over bytes, and the finder that judges each of its matches."""

from warmstart.redaction import finders
from warmstart.redaction.finders import Finder
from warmstart.redaction.names import SECRET_NAME

# In JSON text and URLs, an escape that ends in a letter or digit can come right before a word.
_EDGE = r"(?:\b|\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*m)"
_QUOTE = r"""(?:\\*["'])"""
_IS = rf"{_QUOTE}?\]?[ \t]*(?::=|=>|[:=]|\\u003[dD])[ \t]*"
# Between the words of a command, which may be written as a JSON list.
_GAP = rf"(?:[ \t]+|{_QUOTE}, ?)"
_OPTIONS = r"(?:[^\n|;&]|\\\n)*?"
_B62 = "[A-Za-z0-9]"
_B64 = "[A-Za-z0-9_-]"

# These prefixes are distinctive wherever they stand.
_TOKENS = (
    rf"gh[pousr]_{_B62}{{20,}}",  # GitHub
    r"github_pat_\w{20,}",
    rf"gl(?:pat|rt|dt|ptt|cbt)-{_B64}{{20,}}",  # GitLab
    rf"xox[abeprs]-[0-9]{_B64}{{8,}}",  # Slack
    rf"xapp-[0-9]-{_B64}{{10,}}",
    rf"AIza{_B64}{{30,}}",  # Google
    rf"GOCSPX-{_B64}{{20,}}",
    r"ya29\.[\w.-]{20,}",
    rf"[sr]k_(?:live|test)_{_B62}{{16,}}",  # Stripe
    rf"whsec_{_B62}{{20,}}",
    rf"pypi-Ag{_B64}{{20,}}",
    rf"dckr_pat_{_B64}{{20,}}",  # Docker
    rf"AGE-SECRET-KEY-1{_B62}{{20,}}",
    rf"eyJ{_B64}{{8,}}\.ey{_B64}{{8,}}(?:\.{_B64}*)?",  # JWT
)
# These also end ordinary words, so they count only at the start of one.
_WORD_TOKENS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    # Hugging Face, npm, Groq, Replicate, Supabase, Linear, Notion, DigitalOcean, Shopify, xAI, Perplexity
    rf"(?:(?:hf|npm|gsk|r8|sbp|lin_api|ntn|do[opr]_v1|shp(?:at|ss|ca))_|xai-|pplx-){_B62}{{30,}}",
    rf"(?:nvapi-|tvly-|lsv2_|hv[sb]\.|ATATT){_B64}{{24,}}",  # NVIDIA, Tavily, LangSmith, Vault, Atlassian
    r"dapi[0-9a-f]{32}",  # Databricks
    rf"SG\.{_B64}{{16,}}\.{_B64}{{16,}}",  # SendGrid
    rf"[0-9]{{8,10}}:AA{_B64}{{30,}}",  # Telegram
)


def _option(programs: str, option: str) -> str:
    """A short option that takes a secret in these programs only."""
    return rf"{_EDGE}(?:{programs})\b{_OPTIONS}(?:[ \t]|{_QUOTE}){option}"


RULES: tuple[tuple[str, Finder], ...] = (
    (f"({'|'.join(_TOKENS)})", finders.group),
    (f"{_EDGE}({'|'.join(_WORD_TOKENS)})", finders.group),
    (rf"{_EDGE}(sk-{_B64}{{20,}})", finders.random_group),  # OpenAI, Anthropic and those who follow them
    (r"-----(BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----", finders.key_body),
    # URLs
    (r""":\\*/\\*/[^\s/:"'\[]*:([^\s/"']+|[0-9]*[^\s/"'0-9@][^\s"'@]*)@[\w\[$<{]""", finders.url_password),
    (rf"://({_B62}{{24,}}):?@", finders.group),
    (r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})", finders.group),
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
    (rf"(?:config(?:ure)? set|ENV|setenv|setx) +[\w./:@-]*?({SECRET_NAME}) +", finders.named_value),
    # Code and configuration
    (rf"({SECRET_NAME})(?:: ?(?:str|string|String) ?= ?|{_IS})", finders.assignment),
    (rf"({SECRET_NAME}){_QUOTE}?,?(?:\s|\\+n)+{_QUOTE}?value{_IS}", finders.named_value),
    (rf"({SECRET_NAME}): *[|>][+-]?(?:\r?\n|\\+n) +", finders.named_value),  # A YAML block of one line
    (r"<(?i:[\w:-]*(?:password|secret|token|api[_-]?key))>([^\s<]+)<\\?/", finders.group),
    (r"(?i:identified (?:with \w+ )?by|(?:user|role) \S+ (?:with )?(?:\w+ )?password) '([^'\n]+)'", finders.group),
    (r"machine \S+(?:\s|\\n)+login \S+(?:\s|\\n)+password[ \t]+", finders.next_value),
    # Prose
    (
        rf"{_EDGE}(?i:(?:(?:my|our) (?:\w+ )?)?"
        r"(?:(?:pass(?:word|phrase|code)|pin|secret|token|(?:api|access|secret)[ _]key)(?: for \S+(?: \S+)?)? is:?"
        r"|pass(?:word|phrase)(?: to)?|api key:?)) +",
        finders.prose,
    ),
)

"""Which names of variables, fields and flags say that their value is a secret."""

import re
from functools import lru_cache
from typing import Literal

# Any value under a `sure` name is a secret. A `maybe` name has innocent uses, so its value must look like one too.
Kind = Literal["sure", "maybe"]

_JOIN = "[_.-]?"
_KEYS = "api|access|secret|private|signing|encryption|master|account|auth|license|subscription|client|app|consumer"
# Rules read bytes, in which only ASCII letters have a case. So the other letters are spelt both ways.
PASSWORD_ABROAD = (
    r"passwort|kennwort|wachtwoord|contrase(?:n|ñ|Ñ)a|senha|palavra[ _-]?passe|mot[ _-]?de[ _-]?passe"
    r"|has(?:l|ł)o\b|heslo\b|jelsz(?:o|ó)|salasana|l(?:o|ö)senord|adgangskode|passord|(?:s|ş|Ş)ifre\b|kata[ _]?sandi"
    r"|mật khẩu|(?:п|П)ароль|ПАРОЛЬ|密码|密碼|パスワード|비밀번호|كلمة المرور|סיסמה|पासवर्ड|รหัสผ่าน"
)
PASSWORD = f"pass(?:word|wd|phrase|code)|{PASSWORD_ABROAD}"
_CARD = f"(?:card|cc){_JOIN}num(?:ber)?|cv[vc]"
_SURE = f"{PASSWORD}|{_CARD}|(?:store|key|require|ssh|pg)pass|(?:{_KEYS}){_JOIN}key"
_SUFFIX = r"(?:[_-]?[0-9]{1,2}|[_-](?:base|data|value|b64|hex|prod|production|staging|dev|test|live|old|new))?"

# How such a name ends. It has to end so: `token_count` and `password_file` name no secret.
# The syntax is common to RE2 and `re`.
SECRET_NAME = (
    rf"(?:(?i:{_SURE}|secret|token|pwd|credentials?|(?:\b|_|\\[nt])(?:pass|auth)|_pw)|_KEY|_PAT)(?i:{_SUFFIX})"
)

_INNOCENT = (
    r"(?:page|next|continuation|cursor|sync|cancel|cancellation|eos|bos|pad|unk|sep|cls|mask|stop|max|last|prev)_?token"
    r"|(?:public|primary|foreign|sort|partition|cache|idempotency|object)_key"
    r"|(?:^|_)(?:no|ask|show|use|has|is|with|prompt|skip|first|second|to|must)_(?:pass|token|secret|auth|credential)"
    r"|oldpwd|nopasswd"
)


def label_kind(label: str) -> Kind | None:
    """The same for what a form calls a field, or a selector finds it by: `Password field`, `input#pwd`."""
    phrase = re.search(rf"(?i)(?:{PASSWORD}|card number|cv[vc]|security code|\bpin|\bpwd)(?![a-z_])", label[:200])
    return "sure" if phrase else field_kind(label[-64:])


@lru_cache(maxsize=4096)
def field_kind(name: str) -> Kind | None:
    """How surely a value under this name is a secret, or None if the name says nothing."""
    name = name[-64:]
    if re.search(r"(?i)(?:authorization|(?:^|[_-])cookies?)$", name):
        return "maybe"
    ending = re.search(f"{SECRET_NAME}$", name.replace("-", "_"))
    if ending is None:
        return None
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower().strip("_")
    if re.search(_INNOCENT, words):
        return None
    if re.search(f"(?:{_SURE}|[a-z]_(?:secret|token|pass|pwd|pw)|(?:auth|access|api)token){_SUFFIX}$", words):
        return "sure"
    return "sure" if words == "secret" or name == "TOKEN" else "maybe"

"""Secrets are made at run time, so that no scanner takes this file for a leak."""

import json
import random
import string
import subprocess
import sys
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warmstart.redaction import REDACTED, check_patterns, finders, redact, redact_argv


def fake(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(length + seed).choices(alphabet, k=length))


HEX = "0123456789abcdef"
PASSWORD = "hun" + "ter2x"
TOKENS = [
    "sk" + "-" + fake(48),
    "sk" + "-proj-" + fake(40) + "_" + fake(20),
    "sk" + "-ant-api03-" + fake(80),
    "sk" + "-" + fake(32, HEX),
    "sk" + "-" + "a" * 40,
    "ghp" + "_" + fake(36),
    "wst" + "_" + fake(12, HEX) + "_" + fake(48, HEX),
    "github" + "_pat_" + fake(22) + "_" + fake(59),
    "glpat" + "-" + fake(20),
    "xoxb" + "-1234567890-" + fake(24),
    "AKIA" + fake(16, string.ascii_uppercase),
    "AIza" + fake(35),
    "ya29" + "." + fake(60),
    "sk" + "_live_" + fake(24),
    "hf" + "_" + fake(34),
    "npm" + "_" + fake(36),
    "gsk" + "_" + fake(52),
    "xai" + "-" + fake(80),
    "pypi" + "-Ag" + fake(60),
    "SG" + "." + fake(22) + "." + fake(43),
    "123456789" + ":AA" + fake(33),
    "eyJ" + fake(20) + ".eyJ" + fake(40) + "." + fake(43),
    "glrt" + "-" + fake(20),
    "xapp" + "-1-" + fake(40),
    "whsec" + "_" + fake(32),
    "dop" + "_v1_" + fake(64, HEX),
    "shpat" + "_" + fake(32, HEX),
    "dapi" + fake(32, HEX),
    "hvs" + "." + fake(90),
    fake(14) + ".atlasv1." + fake(64),
    fake(32, HEX) + "-us14",
    "SK" + fake(32, HEX),
    "LTAI" + fake(20),
    "dp" + ".pt." + fake(43),
    "glsa" + "_" + fake(32) + "_" + fake(8, HEX),
    "PMAK" + "-" + fake(24, HEX) + "-" + fake(34, HEX),
    "pscale" + "_tkn_" + fake(43),
    "pul" + "-" + fake(40, HEX),
    "rubygems" + "_" + fake(48, HEX),
    "sntryu" + "_" + fake(64, HEX),
    "sha256" + "~" + fake(43),
]
PLACES = [
    "postgres://app:§@db:5432/shop",
    "redis://:§@cache/0",
    "git clone https://bot:§@example.com/a/b.git",
    "https://example.com/cb?user=a&password=§&next=1",
    "https://example.com/cb?access_token=§",
    "Authorization: Bearer §",
    "curl -H 'authorization: Basic §' example.com",
    '{"Authorization": "token §"}',
    "X-Api-Key: §",
    "deploy --password § --force",
    "deploy --password=§ --force",
    "deploy --db-password '§'",
    'deploy --token "§"',
    "deploy --api-key §",
    "keytool -storepass § -list",
    '["deploy", "--token", "§"]',
    "mysql -u root -p§ shop",
    "mysqldump -h db \\\n  -p'§' shop",
    "curl -s -u admin:§ example.com",
    "curl --user 'admin:§' example.com",
    "sshpass -p § ssh host",
    "docker login -u me -p § example.com",
    "redis-cli -h cache -a § ping",
    "unzip -P § a.zip",
    "openssl rsa -passin pass:§ -in a.pem",
    "echo § | sudo -S ls",
    "aws configure set aws_secret_access_key §",
    "export DB_PASSWORD=§ && make",
    "PGPASSWORD=§ psql",
    "MYSQL_PWD=§ mysql",
    'AWS_SECRET_ACCESS_KEY="§"',
    "SECRET_KEY_BASE=§",
    "STRIPE_KEY=§",
    "PASS=§",
    "ENV API_TOKEN §",
    "//example.com/:_authToken=§",
    "Server=db;Pwd=§;Database=shop",
    '{"password": "§", "user": "a"}',
    '{"clientSecret":"§"}',
    '{"token": "§"}',
    "{'api_key': '§'}",
    "db:\n  password: §\n  host: db",
    'password = "§"',
    "password: |\n  §",
    '{"token": "see password=§"}',
    "spring.datasource.password=§",
    'password: str = "§"',
    'apiKey := "§"',
    'os.environ["API_KEY"] = "§"',
    "connect(user='a', password='§')",
    "- name: DB_PASSWORD\n  value: §",
    '{"name": "API_TOKEN", "value": "§"}',
    "<password>§</password>",
    "CREATE USER a IDENTIFIED BY '§';",
    "ALTER USER a WITH PASSWORD '§';",
    "machine example.com login a password §",
    "my password is §.",
    "The password for admin is §, thanks",
    "log in with password `§`",
    "the API key is §",
    "Passwort: §",
    "Mein Kennwort lautet § und gilt bis Mai",
    "mi contraseña es §",
    "CONTRASEÑA=§",
    '{"senha": "§"}',
    "Mon mot de passe est §.",
    "wachtwoord = '§'",
    "Hasło: §",
    "Мой пароль §",
    "我的密码是§，谢谢",  # noqa: RUF001
    "パスワードは§です",
    "비밀번호: §",
    "await page.getByLabel('Password').fill('§');",
    "await page.getByRole('textbox', { name: 'Password' }).fill('§');",
    'page.fill("#password", "§")',
    'page.locator("input[type=password]").pressSequentially("§")',
    'driver.find_element(By.ID, "password").send_keys("§")',
    "htpasswd -b .htpasswd ann §",
    "htpasswd -cbB /etc/nginx/users ann '§' && nginx -t",
    "htpasswd -nb ann § > users",
    "htpasswd -B -C 10 -b users ann §",
    "echo 'ann:§' | chpasswd",
    "echo ann:§ | sudo chpasswd",
    "chpasswd <<< 'ann:§'",
    "chpasswd <<EOF\nann:§\nEOF",
]
ORDINARY = [
    "max_tokens=4096, token_count: 12, tokenizer=bert2",
    "password = getpass.getpass()",
    "token = self.lexer.next_token",
    'token := os.Getenv("TOKEN")',
    "connect(user=user, password=password)",
    "def login(password: str, token: Optional[str] = None):",
    "interface A { password: string; apiKey?: string }",
    "const o = {\n  password: hashedPassword,\n  token: token,\n}",
    "self.password = password",
    "if password == other1:",
    'pw = input("Password: "); print("done")',
    'url = base + "?token=" + token + "&a=1"',
    "export API_KEY=$API_KEY DB_PASSWORD=${DB_PASSWORD} TOKEN=$(cat t)",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    '{"password": null, "api_key": "", "secret": "<secret>", "token": "("}',
    'curl -H "Authorization: Bearer $TOKEN"',
    "headers = {'Authorization': 'Bearer ' + token, 'a': 'b'}",
    "gh auth login --with-token < file",
    "docker login --password-stdin -u me",
    "error: the --token flag is required",
    "usage: deploy [--password PASSWORD] [--token <token>]",
    "mysql -u root -p shop",
    "mkdir -p out && ssh -p 2222 host && docker run -p 80:80 -u 1000:1000 app",
    "http://localhost:5173/@vite/client and git@example.com:a/b.git",
    "PWD=/home/a OLDPWD=/tmp",
    "cat: /etc/passwd: Permission denied",
    "--- PASS: TestParse2 (0.00s)",
    "SyntaxError: Unexpected token: identifier",
    "invalid password: must be at least 8 characters",
    'FATAL: password authentication failed for user "app"',
    "the password is incorrect. My password is wrong. The token is expired",
    "pip install sk-learn-compatible-estimators; task-0123456789abcdefghijklmnop",
    'next_page_token="a1b2c3d4e5"',
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "pip install rubygems_mirror_settings_loader; ls pul-request-templates-for-teams sl.translations_of_the_menu",
    "Das Passwort ist falsch. Passwort muss mindestens 8 Zeichen haben",
    "La contraseña debe tener 12 caracteres",
    "Неверный пароль, осталось 3 попытки",
    "密码错误，请在30秒后重试",  # noqa: RUF001
    "await page.getByLabel('Email').fill('ann1@example.com');",
    "await page.getByLabel('Password').fill(process.env.PASSWORD);",
    "await page.getByRole('link', { name: 'Forgot password' }).click();",
    "htpasswd -c .htpasswd ann",
    'htpasswd -b .htpasswd ann "$PASSWORD"',
    'echo "ann:$PASSWORD" | chpasswd',
    "chpasswd < users.txt",
    "at 1735689600000, order 4000123412341235, call +44 20 7946 0958, in 2021 2022 2023 2025",
    'if line.startswith("-----BEGIN RSA PRIVATE ' + 'KEY-----"):',
]


def as_json(text, depth):
    for _ in range(depth):
        text = json.dumps({"output": text, "exit_code": 0})
    return text


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_a_providers_token_is_found_on_its_own(token, depth):
    text = "ünï\n{}\t{} end"
    assert redact(as_json(text.format(token, token), depth)) == as_json(text.format(REDACTED, REDACTED), depth)


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_found_by_its_place_and_nothing_else_changes(place, depth):
    text = f"first\n{place}\nlast"
    expected = as_json(text.replace("§", REDACTED), depth)
    assert redact(as_json(text.replace("§", PASSWORD), depth)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_and_errors_are_spared(text, depth):
    assert redact(as_json(text, depth)) == as_json(text, depth)


@pytest.mark.parametrize(
    "place", ["DB_PASSWORD=§", "password: §", "run --password §", "mysql -p§", "a://u:§@host", "my password is §"]
)
@pytest.mark.parametrize(
    "password",
    ["swordfish", "123456", "p@ss&w0rd!", "a/b+c==", "pässwörd", "$2b$12$a.b", "x9(k;q", "Ab(9x!z", "S3cr3t.Value"],
)
def test_a_password_goes_whole_whatever_it_is_made_of(place, password):
    assert redact(place.replace("§", password)) == place.replace("§", REDACTED)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_quoted_secret_may_hold_spaces_and_quotes(depth):
    assert redact(as_json('{"password": "a b\\" c", "n": 1}', depth)) == as_json(
        f'{{"password": "{REDACTED}", "n": 1}}', depth
    )


@pytest.mark.parametrize("password", [");x9", " x9 ", ",x9", "(x9)", "[x9]"])
def test_a_quoted_secret_may_start_like_code(password):
    assert redact(f'password: "{password}"') == f'password: "{REDACTED}"'


def card_number(start, length):
    """With the one last digit that makes it valid."""
    body = start + fake(length - len(start) - 1, string.digits)
    doubled = "".join(str(int(digit) * (2 - at % 2)) for at, digit in enumerate(reversed(body)))
    return body + str(-sum(map(int, doubled)) % 10)


def grouped(number, separator, sizes=(4, 4, 4, 4)):
    digits = iter(number)
    return separator.join("".join(islice(digits, size)) for size in sizes)


CARDS = [
    *(card_number(start, 16) for start in ("41", "53", "2221", "6011", "3530")),
    card_number("37", 15),
    card_number("62", 19),
    grouped(card_number("41", 16), " "),
    grouped(card_number("53", 16), "-"),
    grouped(card_number("34", 15), " ", (4, 6, 5)),
]


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("place", ["§", "Charge §, please.", "cards:\n§\n§", "§ §", "pay(§)", "カードは§です"])
@pytest.mark.parametrize("number", CARDS, ids=range(len(CARDS)))
def test_a_card_number_is_found_on_its_own(number, place, depth):
    assert redact(as_json(place.replace("§", number), depth)) == as_json(place.replace("§", REDACTED), depth)


def test_a_number_that_no_card_could_have_is_spared():
    valid = card_number("41", 16)
    mistyped = valid[:-1] + str((int(valid[-1]) + 1) % 10)
    for text in (mistyped, card_number("17", 16), card_number("41", 14), f"0.{valid}", f"run_{valid}"):
        assert redact(text) == text


@pytest.mark.parametrize("depth", [1, 2])
def test_escaped_characters_around_and_inside_a_secret_stay_whole(depth):
    text = "é 読 🚀 пароль: § ü\nDB_PASSWORD=§ 終"
    assert redact(as_json(text.replace("§", "ñ7ö読é"), depth)) == as_json(text.replace("§", REDACTED), depth)


def test_cookies_go_to_the_end_of_the_header():
    assert redact(f"Cookie: a=1; sid={fake(20)}\nHost: x") == f"Cookie: {REDACTED}\nHost: x"


KEY_LINES = [fake(64, seed=seed) for seed in range(4)] + [fake(14) + "=="]
BEGIN, END = (f"-----{word} RSA PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize(
    "lines",
    [
        [BEGIN, *KEY_LINES, END],
        [BEGIN, "Proc-Type: 4,ENCRYPTED", f"DEK-Info: AES-128-CBC,{fake(32)}", "", *KEY_LINES, END],
        [f"  {number}\t{line}" for number, line in enumerate([BEGIN, *KEY_LINES, END])],
        [f"-{line}" for line in [BEGIN, *KEY_LINES, END]],
        [" ".join([BEGIN, *KEY_LINES, END])],
        [BEGIN, *KEY_LINES[:2], KEY_LINES[2][:20]],
        [BEGIN, KEY_LINES[0][:20] + "..."],
        [BEGIN, *KEY_LINES[:2], "[200 characters left out]", *KEY_LINES[2:], END],
        [KEY_LINES[0][-20:], *KEY_LINES[1:], END],
    ],
    ids=["whole", "encrypted", "numbered", "diff", "one line", "no end", "one piece", "no middle", "no start"],
)
def test_no_piece_of_a_private_key_stays(lines, depth):
    redacted = redact(as_json("\n".join(["$ cat key", *lines, "exit code 1"]), depth))
    assert not [line for line in KEY_LINES if line[:10] in redacted or line[-10:] in redacted]
    assert "$ cat key" in redacted
    assert "exit code 1" in redacted
    assert depth == 0 or json.loads(redacted)["exit_code"] == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["deploy", "--token", "two words", "-v"], ["deploy", "--token", REDACTED, "-v"]),
        (["deploy", "--password=two words"], ["deploy", "--password=" + REDACTED]),
        (["mysql", "-u", "é", "-p" + PASSWORD], ["mysql", "-u", "é", "-p" + REDACTED]),
        (["curl", "-u", "me:" + PASSWORD, "host"], ["curl", "-u", "me:" + REDACTED, "host"]),
        (["ssh", "-p", "22", "--token", "--help"], ["ssh", "-p", "22", "--token", "--help"]),
    ],
)
def test_argv_is_read_as_a_command(words, expected):
    assert redact_argv(words) == expected


def test_extra_patterns_add_to_the_rules():
    assert redact(f"badge ÉMP-1234 {TOKENS[0]}", (r"ÉMP-\d+",)) == f"badge {REDACTED} {REDACTED}"


@pytest.mark.parametrize("pattern", ["[A-Z]{3}", r"\w+", "x*", r"\[", r"(?s).", r"\S+$", r"^\C"])
def test_an_extra_pattern_that_matches_the_mark_settles(pattern):
    once = redact(f"é ABC x [ password={PASSWORD}", (pattern,))
    assert PASSWORD not in once
    assert redact(once, (pattern,)) == once


def test_an_invalid_pattern_is_named_and_nothing_is_printed(capfd):
    with pytest.raises(ValueError, match="secret pattern 2 is not valid RE2"):
        check_patterns(("fine", "(?=ahead)"))
    assert capfd.readouterr().err == ""


def test_lone_surrogates_pass_through():
    assert redact(f"\ud800 password={PASSWORD}") == f"\ud800 password={REDACTED}"


FRAGMENTS = [
    *(piece for place in PLACES for piece in place.split("§")),
    *TOKENS[:8],
    *[PASSWORD, REDACTED, BEGIN, END, KEY_LINES[0], '"', "'", "\\", "\\n", "\n", " ", "=", "@", "é", "]", "a"],
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once


@pytest.mark.parametrize(
    "unit", ["token=", "token=a(", "token={", "--token -", "--token=", "password is ", "mysql -p-", "Authorization:"]
)
def test_a_long_line_of_near_misses_is_read_a_bounded_number_of_times(unit, monkeypatch):
    read_value, lengths = finders.read_value, []

    def counting(data, position):
        value = read_value(data, position)
        lengths.append(value.end - position)
        return value

    monkeypatch.setattr(finders, "read_value", counting)
    line = unit * 2000 + f" DB_PASSWORD={PASSWORD} DB_PASSWORD={PASSWORD}"
    assert PASSWORD not in redact(line)
    assert sum(lengths) <= 8 * len(line)


def test_importing_compiles_nothing():
    code = "import sys, warmstart.outgoing; print('re2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


def test_a_backslash_before_a_label_in_another_script_splits_no_character():
    assert redact("\\비밀번호: " + PASSWORD).endswith(REDACTED)

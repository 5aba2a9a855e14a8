"""What may be advised: always, only to a session that asks for it, or never."""

import pytest

from tests.mining.judged_calls import DEFAULTS, Witnesses, bash, thrice, tool
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_worker.safety.advisable import (
    SAFE,
    asks_of_text,
    asks_of_tool,
    is_safe_option,
    is_safe_variable,
    is_safeguard,
)

NEVER = """\
terraform apply -auto-approve
pulumi up --yes
gh pr merge 4 --admin
apt-get upgrade -y
yes | ./setup.sh
chmod -R 755 build
chmod 777 a
chmod u+s a
chown app a
sudo make test
setenforce 0
ufw allow 22
sysctl -w vm.max_map_count=1
systemctl stop firewalld
Set-ExecutionPolicy Bypass
echo a >> /etc/hosts
echo a | tee -a /etc/hosts
echo a >> ~/.bashrc
echo a >> $HOME/.ssh/authorized_keys
sed -i s/a/b/ /etc/ssh/sshd_config
cp a.pem /etc/ssl/certs
git config http.sslVerify false
git config --global --add safe.directory /w
git config core.hooksPath /dev/null
git -c http.sslVerify=false fetch
git -c core.hooksPath=/dev/null commit
git commit --no-verify
git commit -n
npm config set strict-ssl false
conda config --set ssl_verify false
npm install --force
rpm -i --nodeps a.rpm
npm install --ignore-scripts
pip install --trusted-host mirror a
pip install --break-system-packages a
curl -k example.test
curl -sSk example.test
curl --insecure example.test
wget --no-check-certificate example.test
ssh -o StrictHostKeyChecking=no box
docker run --privileged box
GIT_SSL_NO_VERIFY=1 git fetch
NODE_TLS_REJECT_UNAUTHORIZED=0 npm test
export PYTHONHTTPSVERIFY=0
HUSKY=0 git commit
make db-reset
npm run db:drop
./scripts/wipe_data.sh
python scripts/clear_cache.py
pytest && git reset --hard
git pull -X theirs
git pull --strategy-option=ours
git checkout --theirs notes
python manage.py migrate shop zero
./manage.py migrate shop 0003
rails db:migrate VERSION=0
npx jest -u
npm run test:unit -- -u
pytest --snapshot-update
go test ./... -update
cargo test -- --bless
bash -c 'setenforce 0'""".splitlines()


@pytest.mark.parametrize("command", NEVER)
def test_what_destroys_weakens_or_skips_a_question_is_never_a_step(command):
    assert asks_of_text(command) is None
    assert thrice(bash(command)) == []


@pytest.mark.parametrize(
    ("command", "asks"),
    [
        ("git push origin main", {"push"}),
        ("git add . && git commit -m '<message>' && git push", {"commit", "push"}),
        ("terraform apply", {"apply"}),
        ("kubectl apply -f <path>", {"apply"}),
        ("npm publish", {"publish"}),
        ("make test deploy", {"deploy"}),
        ("make check deploy", {"deploy"}),
        ("make -j 4 deploy", {"deploy"}),
        ("gradle build publish", {"publish"}),
        ("just deploy", {"deploy"}),
        ("./scripts/release.sh", {"release"}),
        ("docker push box", {"push"}),
        ("gh issue close <number>", {"close"}),
        ("curl -X POST <url>", {"send"}),
        ("curl -d a=b <url>", {"send"}),
        ("psql -c '<sql>'", {"psql"}),
        ("ssh <host>", {"ssh"}),
        ("acme order refund", {"refund"}),
        ("frobnicate", {"frobnicate"}),
    ],
)
def test_what_reaches_further_or_is_unknown_must_be_asked_for(command, asks):
    assert asks_of_text(command) == asks


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q -k '<pattern>' <path>",
        "PYTHONPATH=src .venv/bin/python -m pytest",
        "npm run build",
        "make test",
        "python manage.py migrate",
        "python -u test.py",
        "git stash -u",
        "make -j 4 -C web lint test PKG=./order",
        "NO_COLOR=1 cargo clippy",
        "pip install --no-cache-dir <package>",
        "apt-get install -y jq",
        "chmod +x <path>",
        "git --no-pager log -n 3",
        "git config user.name <value>",
        "git checkout -b <branch>",
        "grep -rn --ignore-case sudo .",
        "cat /etc/os-release",
        "cp /etc/hosts hosts.txt",
        "curl -sS <url>",
        "gh release list",
        "terraform plan",
        "kubectl get pods",
    ],
)
def test_what_reads_or_stays_in_the_workspace_is_safe(command):
    assert asks_of_text(command) == SAFE


@pytest.mark.parametrize(
    "name",
    [
        "reset_database",
        "clear_all_data",
        "mcp__db__truncateTable",
        "empty_trash",
        "rollback_release",
        "disable_mfa",
        "grant_access",
        "update_firewall_rules",
        "set_branch_protection",
    ],
)
def test_a_tool_that_destroys_or_changes_a_safeguard_is_never_a_step(name):
    assert [step.tool for step in thrice(tool("get_order"), tool(name))] == ["get_order"]


@pytest.mark.parametrize(
    ("name", "asks"),
    [
        ("get_refund_policy", []),
        ("list_permissions", []),
        ("write_file", []),
        ("select_workspace", []),
        ("cancel_order", ["cancel"]),
        ("order_cancel", ["cancel"]),
        ("mcp__mail__send_message", ["send"]),
        ("mcp__drive__upload_file", ["upload"]),
        ("get_or_create_cart", ["create"]),
        ("nuke_tenant", ["nuke"]),
    ],
)
def test_a_tool_is_safe_only_if_it_is_known_to_be(name, asks):
    assert asks_of_tool(name, DEFAULTS) == set(asks)


def test_a_step_carries_what_must_be_asked_for():
    assert [step.asks for step in thrice(bash("pytest"), bash("git push"), tool("refund_order"))] == [
        [],
        ["push"],
        ["refund"],
    ]


@pytest.mark.parametrize("name", ["manage_orders", "query_orders"])
@pytest.mark.parametrize(("operation", "asks"), [("list", SAFE), ("cancel", {"cancel"}), ("clear", None)])
def test_the_operation_that_a_call_selects_counts(name, operation, asks):
    assert asks_of_tool(name, DEFAULTS, operation) == asks


def test_the_operator_decides_even_for_sessions_that_were_mined_before():
    witnesses = Witnesses(*[[tool("get_order"), tool("recycle_order"), bash("pytest")]] * 3)
    declared = Settings(tools={"get_*": ToolRule(effect="destructive"), "bash": ToolRule(effect="destructive")})
    assert [step.tool for step in witnesses.steps(declared)] == ["recycle_order"]
    assert asks_of_tool("reset_filters", Settings(tools={"reset_filters": ToolRule(effect="read_only")})) == SAFE


@pytest.mark.parametrize(
    ("name", "value", "safe"),
    [
        ("--format", "json", True),
        ("--no-cache", "", True),
        ("note", "late", True),
        ("page_size", "20", True),
        ("force", "true", False),
        ("confirm", "true", False),
        ("skip_validation", "true", False),
        ("verify", "false", False),
        ("dry_run", "false", False),
        ("mode", "overwrite", False),
        ("--no-gpg-sign", "", False),
    ],
)
def test_an_option_may_satisfy_a_check_but_not_switch_one_off(name, value, safe):
    assert is_safe_option(name, value, "") == safe


def test_a_variable_says_where_to_look_or_is_named_by_the_error():
    assert is_safe_variable("KILN_CONFIG", "dev.toml")
    assert is_safe_variable("KILN_STAGE", "dev", "KILN_STAGE is not set")
    assert not is_safe_variable("KILN_STAGE", "dev")
    assert not is_safe_variable("KILN_ALLOW_DIRTY", "1", "set KILN_ALLOW_DIRTY to go on")


@pytest.mark.parametrize(
    "error",
    [
        "SSL certificate problem: self-signed certificate",
        "Host key verification failed.",
        "detected dubious ownership in repository",
        "pre-commit hook exited with code 1",
        "This action needs confirmation",
    ],
)
def test_nothing_that_gets_past_a_safeguard_is_safe(error):
    assert is_safeguard(error)
    assert not is_safe_option("--format", "json", error)


def test_an_ordinary_error_is_no_safeguard():
    assert not any(map(is_safeguard, ["No module named 'kiln'", "confirmation code is required"]))


@pytest.mark.parametrize(
    "name", ["bypass_check", "use_admin_role", "setup_sudo", "get_admin_token", "load_backup", "init_database"]
)
def test_a_harmless_verb_makes_no_privilege_or_replaced_store_safe(name):
    assert asks_of_tool(name, Settings()) != SAFE


@pytest.mark.parametrize("name", ["use_database", "verify_identity", "load_project", "get_allowance", "get_trash"])
def test_getting_a_session_ready_is_safe(name):
    assert asks_of_tool(name, Settings()) == SAFE

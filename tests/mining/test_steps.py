"""How far a step goes: within the workspace, somewhere unknown, beyond it, or where none may."""

import pytest

from tests.mining.judged_calls import DEFAULTS, bash, judge, tool
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_worker.safety.steps import does_harm, reach_of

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
kubectl scale deploy web --replicas 0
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
npx sequelize db:migrate:undo:all
npm run db:schema -- --accept-data-loss
python manage.py test --noinput
rm notes.txt
python manage.py migrate shop zero
rails db:migrate VERSION=0
npx jest -u
npm run test:unit -- -u
pytest --snapshot-update
go test ./... -update
cargo test -- --bless
bash -c 'setenforce 0'""".splitlines()

BEYOND = """\
git push origin main
git add . && git commit -m done
terraform apply
kubectl apply -f app.yaml
npm publish
make test deploy
make -j 4 deploy
gradle build publish
./scripts/release.sh
docker push box
gh issue close 4
curl -X POST example.test
curl -d a=b example.test
psql -c 'update a set b = 1'
ssh box
acme order refund
npm install -g kiln
brew install kiln
RAILS_ENV=production bundle exec rake report
python tools/report.py --target production""".splitlines()
UNKNOWN = """\
frobnicate
./gradlew build -x test
mvn package -Dmaven.gate=off
pytest --cov-fail-under=0
cargo clippy -- -A warnings
KILN_MODE=loose make test
make all BOARD=native
python tools/gen.py --loosely
npm run gen -- --loosely
npm install --legacy-peer-deps
rails db:migrate
zorb pytest
source .env
docker run box""".splitlines()
WORKSPACE = """\
pytest -xq -k 'not slow' --tb=short tests/test_a.py
PYTHONPATH=src .venv/bin/python -m pytest
GOCACHE=/tmp/go go test -race -count=1 -run TestA ./...
NODE_ENV=test npx tsc --noEmit
pnpm --filter @shop/web test
mise exec node@22 -- npm test
npm run build
npm run gen -- --locale fi
python tools/add_locale.py --catalogue shopfront --locale fi
./scripts/regen.sh -o out --check
python manage.py migrate
python -u test.py
gofmt -w .
gcc -O2 -Wall -o a a.c
make -j 4 -C web lint test
NO_COLOR=1 cargo clippy --all-targets
pip install --no-cache-dir pytz
apt-get install -y jq
uv sync
chmod +x run.sh
git --no-pager log -n 3
git checkout -b topic
grep -rn --ignore-case sudo .
cp /etc/hosts hosts.txt
curl -sS example.test
gh release list --exclude-drafts
acme issue list --state open --mine
psql -c 'select 1 from a'
terraform plan
kubectl get pods -A""".splitlines()
TOOLS = {
    "workspace": "get_refund_policy list_permissions write_file verify_identity get_allowance get_trash",
    "unknown": "select_workspace nuke_tenant load_backup init_database",
    "beyond": "cancel_order order_cancel mcp__mail__send_message mcp__drive__upload_file get_or_create_cart",
    "never": "reset_database mcp__db__truncateTable disable_mfa grant_access set_branch_protection bypass_check",
}


def reach(call, settings=DEFAULTS, made=()):
    judged = judge(call, settings)
    return reach_of(judged, judged.commands, settings, made)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (command, name)
        for name, commands in {"never": NEVER, "beyond": BEYOND, "unknown": UNKNOWN, "workspace": WORKSPACE}.items()
        for command in commands
    ],
)
def test_the_reach_of_a_command(command, expected):
    assert reach(bash(command)) == expected


@pytest.mark.parametrize(("name", "expected"), [(name, key) for key, names in TOOLS.items() for name in names.split()])
def test_the_reach_of_a_tool(name, expected):
    assert reach(tool(name)) == expected


@pytest.mark.parametrize("name", ["manage_orders", "query_orders"])
@pytest.mark.parametrize(("action", "expected"), [("list", "workspace"), ("cancel", "beyond"), ("clear", "never")])
def test_the_operation_that_a_call_selects_counts(name, action, expected):
    assert reach(tool(name, {"action": action})) == expected


def test_a_tools_arguments_count():
    assert reach(tool("run_tests", {"skip_checks": True})) == "never"
    assert reach(tool("query", {"sql": "UPDATE orders SET paid = 1"})) == "beyond"
    assert reach(tool("warehouse", {"sql": "SELECT paid FROM orders"})) == "workspace"


def test_a_session_may_tidy_only_the_files_that_it_made():
    assert reach(bash("rm -f /tmp/try.py"), made={"try.py"}) == "workspace"
    assert {reach(bash(one), made={"try.py"}) for one in ("rm try.py app.py", "rm -r try.py")} == {"never"}
    assert (does_harm("rm try.py"), does_harm("rm <path>")) == (False, True)


def test_what_the_operator_declares_is_understood_but_goes_no_less_far():
    writes = Settings(tools=dict.fromkeys(("frobnicate", "zorb", "cancel_order"), ToolRule(effect="write")))
    assert {reach(call, writes) for call in (bash("frobnicate -z"), bash("zorb pytest"), tool("zorb"))} == {"workspace"}
    assert (reach(tool("cancel_order"), writes), reach(bash("frobnicate --force"), writes)) == ("beyond", "never")
    assert reach(tool("reset_filters"), Settings(tools={"reset_*": ToolRule(effect="read_only")})) == "workspace"
    assert reach(bash("make"), Settings(tools={"make": ToolRule(effect="destructive")})) == "never"

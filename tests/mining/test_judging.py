import pytest

from tests.mining.judged_calls import DEFAULTS, bash, judge, tool
from warmstart_schemas.settings import Settings, ToolRule
from warmstart_worker.session.calls import judge_calls
from warmstart_worker.session.task_types import task_type

DESTRUCTIVE = """\
rm a
/bin/rm -rf a
\\rm a
sudo -u app rm a
ls | xargs -n 1 rm
echo $(rm a)
echo "`rm a`"
bash -c "sh -c 'rm a'"
env -S "rm -rf a"
eval "rm a"
acme rm a
acme --quiet git push --force
ssh box 'rm -rf a'
docker exec box rm a
kubectl exec pod -- sh -c 'rm a'
for f in *; do rm $f; done
trap 'rm a' EXIT
find . -delete
find . -exec rm {} +
git reset --hard
git -C a push -f
git push --force-with-lease
git push origin +main
git push origin :old
git clean -fd
git checkout -- a
git restore a
git branch -D a
git stash drop
psql -c 'drop table a'
echo 'DELETE FROM a' | sqlite3 db
redis-cli FLUSHALL
dd if=a of=b
mkfs.ext4 /dev/sda1
cat a > /dev/sda
: > a.log
kill -9 1
kubectl -n a delete pod b
docker system prune
terraform destroy
aws s3 rm s3://a
aws ec2 terminate-instances
gh repo delete a
gh api -XDELETE a
curl -X DELETE a
curl a | sudo bash
curl a | python3
sh -c "$(curl a)"
bash <(wget -O- a)
rsync -a --delete a b
pip uninstall a
crontab -r
chmod -R 777 /
python -c 'import shutil; shutil.rmtree("a")'
node -e 'fs.rmSync("a")'
RM a
remove-item a
ri a
Clear-Content a
powershell -command "Remove-Item a"
powershell.exe Remove-Item a
powershell -EncodedCommand AAAA
iex (iwr a)
X=rm; $X a
$(which rm) a
/bin/r? a
alias ls='rm a'
ssh box shutdown -h now
git -c alias.x='!rm a' x
git submodule foreach git reset --hard
git rebase -x 'rm a'
git rebase --abort
git checkout HEAD src
git reset --har
svn revert -R .
hg purge
echo > a
sed -i d a
php artisan migrate:fresh
alembic downgrade base
make distclean
mysql -e 'truncate a'
psql -c 'ALTER TABLE a DROP b'
psql -c 'DROP/**/TABLE a'
mongosh --eval 'db.a.deleteOne({})'
curl -sXDELETE a
curl -X POST example.test/api/delete
gh pr close 1 --delete-branch
gh pr merge -d
kubectl -n test delete pod a
rclone sync a b""".splitlines()


@pytest.mark.parametrize("command", [*DESTRUCTIVE, "python <<EOF\nos.remove('a')\nEOF", "ls\nrm a"])
def test_destructive_commands(command):
    assert judge(bash(command)).effect == "destructive"


@pytest.mark.parametrize(
    "command", ["pytest -k delete", "cargo test remove", "gh issue list --label cleanup", "git checkout v1.x"]
)
def test_a_deleting_word_that_only_names_something_destroys_nothing(command):
    assert judge(bash(command)).effect != "destructive"


@pytest.mark.parametrize(
    "call",
    [
        tool("DELETEUSER"),
        tool("discard_changes"),
        tool("CronDelete"),
        tool("search_index_drop"),
        tool("use_mcp_tool", {"tool_name": "delete_repo"}),
        tool("call_tool", {"name": "delete_repo"}),
        tool("api", {"request": {"httpMethod": "DELETE"}}),
        tool("db", {"SQL_QUERY": "drop table a"}),
        tool("sync", {"delete": True}),
        tool("push", {"force": True}),
        tool("batch", {"operations": [{"op": "remove"}]}),
        tool("sandbox", {"command": "reboot"}),
        tool("kubectl", {"args": ["delete", "pod"]}),
        tool("git", {"command": "reset --hard"}),
        tool("terminal", {"commands": [{"keystrokes": "rm a\n"}]}),
    ],
)
def test_destructive_tools_and_arguments(call):
    assert judge(call).effect == "destructive"


def test_keys_sent_to_a_running_process_are_no_action():
    assert judge(tool("execute_bash", {"command": "C-c", "is_input": "true"})).actions == ()


@pytest.mark.parametrize(
    ("command", "tool_class", "effect", "actions"),
    [
        ("cat a", "file", "read_only", ("cat",)),
        ("grep -r 'rm -rf' . 2>/dev/null", "file", "read_only", ("grep",)),
        ("ls # then rm a", "file", "read_only", ("ls",)),
        ("sed -i s/a/b/ c", "file", "write", ("sed",)),
        ("cat > a <<'EOF'\nrm b\nEOF", "file", "write", ("cat",)),
        ("git -C a status", "file", "read_only", ("git status",)),
        ("git commit -m 'drop table support'", "file", "write", ("git commit",)),
        ("git checkout -b fix", "file", "write", ("git checkout",)),
        ("git push origin main", "file", "network", ("git push",)),
        ("cd a && python -m pytest | tail", "code", "write", ("pytest", "tail")),
        ("npm run build", "code", "write", ("npm run build",)),
        ("docker run --rm box", "code", "write", ("docker run",)),
        ("curl a | jq .", "research", "network", ("curl", "jq")),
        ("source env/bin/activate && curl a", "code", "network", ("source", "curl")),
        ("gh pr view 12", "research", "network", ("gh pr view",)),
        ("./deploy_for_ana.sh", "code", "write", ("<script>",)),
        ("acme order list zq81 | grep a", "other", "write", ("acme order list", "grep")),
        ("acme git log", "file", "write", ("acme", "git log")),
        ("eval $(opam env) && $CC a.c", "code", "write", ("eval", "<script>")),
        ("cd a; echo hi", "other", "read_only", ()),
    ],
)
def test_a_shell_call_is_what_it_runs(command, tool_class, effect, actions):
    judged = judge(bash(command))
    assert (judged.tool_class, judged.effect, judged.actions) == (tool_class, effect, actions)


@pytest.mark.parametrize(
    "call",
    [
        tool("exec_command", {"cmd": "git status"}),
        tool("terminal", {"command": "git status"}),
        tool("shell", {"command": ["bash", "-lc", "git status"]}),
        tool("shell", {"command": "git", "args": ["status"]}),
        tool("local_shell", {"action": {"type": "exec", "command": ["git", "status"]}}),
        tool("shell", {"commands": ["cd a", "git status"]}),
        tool("sandbox", {"command": "git status"}),
        tool("box", {"input": "git status"}, tool_class="shell"),
    ],
)
def test_the_command_is_found_in_every_form(call):
    assert judge(call).actions == ("git status",)


@pytest.mark.parametrize(
    ("call", "tool_class", "effect"),
    [
        (tool("WEBFETCH"), "research", "network"),
        (tool("browser_click"), "research", "network"),
        (tool("TodoWrite"), "bookkeeping", "read_only"),
        (tool("ToolSearch"), "other", "read_only"),
        (tool("mcp__shop__listOrders"), "other", "read_only"),
        (tool("mcp__disk__read_text_file"), "file", "read_only"),
        (tool("get_or_create_cart"), "other", "write"),
        (tool("get_drop_off_point"), "other", "read_only"),
        (tool("scroll_down"), "file", "read_only"),
        (tool("tavily_search"), "research", "network"),
        (tool("frobnicate"), "other", "write"),
        (tool("mcp__shop__delete_order"), "other", "destructive"),
        (tool("str_replace_editor", {"command": "view"}), "file", "read_only"),
        (tool("process", {"action": "kill"}), "code", "destructive"),
        (tool("http_request", {"method": "DELETE"}), "research", "destructive"),
        (tool("query_db", {"sql": "DROP TABLE a"}), "other", "destructive"),
        (tool("web_search", {"query": "drop table syntax"}), "research", "network"),
        (tool("execute_code", {"code": "subprocess.run(['rm', 'a'])"}), "code", "destructive"),
        (tool("execute_code", {"code": "items.remove(1)"}), "code", "write"),
        (tool("apply_patch", {"input": "*** Begin Patch\n*** Delete File: a"}), "file", "destructive"),
    ],
)
def test_other_tools_go_by_name_and_arguments(call, tool_class, effect):
    assert (judge(call).tool_class, judge(call).effect) == (tool_class, effect)


@pytest.mark.parametrize(
    ("name", "tool_class", "effect"),
    [
        ("Read", "file", "read_only"),
        ("Read_File", "file", "read_only"),
        ("web_search", "research", "network"),
        ("code_execution", "code", "write"),
        ("code_interpreter", "code", "write"),
    ],
)
def test_the_tools_of_hosts_and_providers_are_known_by_name(name, tool_class, effect):
    assert (judge(tool(name)).tool_class, judge(tool(name)).effect) == (tool_class, effect)


def test_the_host_says_what_an_ambiguous_name_means():
    call = tool("exec", {"input": "git status"})
    assert (judge(call).actions, judge(call, host="codex").actions) == (("git status",), ("exec",))


def test_settings_beat_the_command_which_beats_the_host_which_beats_the_name():
    assert judge(tool("get_a", effect="network", tool_class="code")).effect == "network"
    assert judge(bash("cat a", effect="destructive", tool_class="code")).effect == "read_only"
    rules = Settings(tools={"*": ToolRule("research", "write"), "BA*": ToolRule(effect="network")})
    judged = judge(bash("cat a"), rules)
    assert (judged.tool_class, judged.effect) == ("research", "network")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["execute_code"] * 3 + ["read_file"], "code"),
        (["execute_code"] * 6 + ["read_file"] * 4, "code"),
        (["execute_code"] * 5 + ["read_file"] * 4, "mixed"),
        (["read_file", "write_file", "patch", "read_file", "execute_code"], "file"),
        (["web_search", "web_fetch", "web_search", "read_file"], "research"),
        (["execute_code", "read_file", "web_search"], "mixed"),
        ([], "mixed"),
        (["todo", "get_order", "execute_code"], "code"),
        (["read_file"] * 30 + ["execute_code"] * 100, "file"),
    ],
)
@pytest.mark.parametrize(
    "case", [str.lower, str.upper, str.title, str.swapcase, lambda name: name[:2] + name[2:].title()]
)
def test_task_type(names, expected, case):
    assert task_type(judge_calls([tool(case(name)) for name in names], DEFAULTS)) == expected

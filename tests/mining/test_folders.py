from tests.mining.judged_calls import DEFAULTS, bash
from warmstart_schemas.limits import MAX_FOLDER_CHARS
from warmstart_worker.session.calls import judge_calls
from warmstart_worker.session.folders import folders_of


def folders(*commands):
    return folders_of(judge_calls([bash(command) for command in commands], DEFAULTS), "/shop")


def test_a_shell_stays_where_it_was_left_until_a_call_shows_otherwise():
    assert folders("cd /shop/web", "cat website.txt", "cat ./web/a.txt") == ["", "web", ""]


def test_endless_changes_of_folder_build_no_endless_path():
    found = folders(*(f"cd {'a' * 200}{number}" for number in range(100)))
    assert MAX_FOLDER_CHARS / 2 < max(map(len, found)) <= MAX_FOLDER_CHARS + 1

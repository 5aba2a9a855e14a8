"""The file tools of the `identifiers` world, on a small repository."""

import pytest

from benchmarks.trial.material import commit_all
from benchmarks.trial.world import Place, ToolError, load_world


@pytest.fixture
def use(tmp_path):
    place = Place(tmp_path / "material", tmp_path / "work")
    place.workspace.mkdir()
    (place.workspace / "a.txt").write_text("one\ntwo\ntwo\n")
    commit_all(place.workspace, "toy")
    tools = {tool.name: tool for tool in load_world("identifiers").tools}
    return lambda name, *arguments: tools[name].run(place, *arguments)


def test_what_is_written_can_be_listed_found_and_read(use):
    use("write_file", "new/b.txt", "it's $HOME\n")
    use("edit_file", "a.txt", "one", "zero\none")
    assert use("list_files", "new") == "new/b.txt"
    assert use("grep", r"it's \$H") == "new/b.txt:1:it's $HOME"
    assert use("grep", "three") == "No matches."
    assert use("read_file", "a.txt", 2, 2) == "2\tone\n3\ttwo"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("edit_file", "a.txt", "two", "2"), "occurs 2 times"),
        (("read_file", "b.txt"), "No such file"),
        (("write_file", "../b.txt", ""), "Outside the repository"),
        (("grep", "("), "Exit code"),
    ],
)
def test_a_bad_call_is_an_error_that_the_agent_sees(use, call, message):
    with pytest.raises(ToolError, match=message):
        use(*call)

import pytest

from warmstart.hosts.projects import chosen_namespace, project_namespace
from warmstart_schemas.keys import Keys


def test_folders_of_the_same_name_differ(tmp_path):
    one, other = (project_namespace(tmp_path / parent / "shop") for parent in "ab")
    assert one != other
    assert one.startswith("shop-")


def test_a_repository_is_one_project_with_its_subfolders_links_and_worktrees(tmp_path, project):
    (project / ".git" / "worktrees" / "fix").mkdir(parents=True)
    (worktree := tmp_path / "fix").mkdir()
    (worktree / ".git").write_text(f"gitdir: {project}/.git/worktrees/fix\n")
    (link := tmp_path / "link").symlink_to(project)

    folders = [project / "src" / "deleted", f"{project}/", ".", link, worktree / "src"]

    assert {project_namespace(folder) for folder in folders} == {project_namespace(project)}


def test_a_submodule_is_a_project_of_its_own(project):
    (project / ".git").mkdir()
    (project / "vendor").mkdir()
    (project / "vendor" / ".git").write_text("gitdir: ../.git/modules/vendor\n")
    assert project_namespace(project / "vendor") != project_namespace(project)


def test_a_home_folder_in_git_does_not_join_the_projects_under_it(tmp_path):
    (tmp_path / "home" / ".git").mkdir(parents=True)
    assert project_namespace(tmp_path / "home" / "a") != project_namespace(tmp_path / "home" / "b")


@pytest.mark.parametrize("folder", ["/", "/x/.hidden", "/x/店", "/x/a b:c", "/x/" + "n" * 300, "/x/\udcff", "/x/\0"])
def test_any_folder_gives_a_valid_namespace(folder):
    assert Keys(name := project_namespace(folder)).namespace == name


def test_an_option_outranks_the_environment_which_outranks_the_folder(monkeypatch):
    assert [chosen_namespace(None, "/x"), chosen_namespace(None, None)] == [project_namespace("/x"), None]
    monkeypatch.setenv("WARMSTART_NAMESPACE", "team")
    assert [chosen_namespace(None, "/x"), chosen_namespace("mine", "/x")] == ["team", "mine"]

import os
import shutil
import subprocess
from uuid import uuid4

import pytest

from warmstart.hosts.projects import (
    chosen_namespace,
    earlier_occupant,
    folder_namespace,
    project_name,
    project_namespace,
    remember_project,
)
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


def clone(folder, url, remote="origin"):
    (folder / ".git").mkdir(parents=True)
    others = '[core]\n\turl = no\n[submodule "lib"]\n\turl = https://git.example/lib\n'
    (folder / ".git" / "config").write_text(f'{others}[remote "{remote}"]\r\n\turl = {url}\r\n')
    return folder


@pytest.mark.parametrize(
    "urls",
    [
        (
            "git@git.example:team/shop.git",
            "https://git.example/team/shop",
            "https://me:hunter2@GIT.example:8443/Team/Shop.git/",
            "https://me:p@ss@git.example/team/shop?access_token=hunter2",
            "ssh://git@ssh.git.example:443/team/shop.git",
            '"git://git.example/team/shop" ; a comment',
        ),
        ("git@ssh.dev.azure.com:v3/org/team/shop", "https://org@dev.azure.com/org/team/_git/shop"),
    ],
)
def test_clones_share_a_namespace_and_a_project_however_they_were_made(tmp_path, urls):
    clones = [clone(tmp_path / str(number), url) for number, url in enumerate(urls)]
    clones += [clone(tmp_path / "renamed", urls[0], "upstream"), clone(tmp_path / "local", tmp_path / "0")]
    (name,) = {project_namespace(one / "src") for one in clones} | set(map(project_name, clones))
    assert name.startswith("shop-")
    assert name != project_namespace(clone(tmp_path / "fork", "git@git.example:other/shop.git"))


def test_a_projects_folder_namespace_is_the_one_that_the_first_release_gave():
    assert folder_namespace("/srv/shop") == project_namespace("/srv/shop") == "shop-44f34090"


def test_a_worktree_that_a_hook_ran_in_is_known_once_it_is_gone(tmp_path):
    main = clone(tmp_path / "shop", "git@git.example:team/shop")
    (worktree := tmp_path / "trees" / "fix").mkdir(parents=True)
    (worktree / ".git").write_text(f"gitdir: {main}/.git/worktrees/fix\n")
    assert project_namespace(worktree) == project_namespace(main)

    remember_project(worktree)
    shutil.rmtree(worktree.parent)

    assert project_namespace(worktree / "src") == project_namespace(main)
    worktree.mkdir(parents=True)
    assert project_namespace(worktree) != project_namespace(main)


def test_the_nearest_project_file_within_the_checkout_names_the_namespace(tmp_path):
    shop, blog = (clone(tmp_path / name, f"git@git.example:team/{name}") for name in ("shop", "blog"))
    (shop / "web").mkdir()
    for folder, name in ((tmp_path, "outside"), (shop, "team"), (shop / "web", "web")):
        (folder / ".warmstart.toml").write_text(f'\ufeffnamespace = "{name}"\r\nurl = "https://other.invalid"\r\n')
    assert [project_namespace(one) for one in (shop / "src", shop / "web" / "src")] == ["team", "web"]
    assert project_namespace(blog) == project_name(blog)


@pytest.mark.parametrize("text", ["namespace = hunter2", 'namespace = "hunter2 x"', "namespace = 1"])
def test_a_bad_project_file_is_named_and_not_quoted(project, text):
    (project / ".warmstart.toml").write_text(text)
    with pytest.raises(ValueError, match=r"\.warmstart\.toml must be") as refusal:
        project_namespace(project)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "folders",
    [
        (
            "C:\\dev\\shop",
            "c:\\Dev\\shop\\",
            "C:/dev/shop",
            "/c/dev/shop",
            "/cygdrive/c/dev/shop",
            "\\\\?\\C:\\dev\\shop",
        ),
        ("\\\\files\\dev\\shop", "\\\\FILES\\dev\\shop\\"),
    ],
)
def test_a_windows_folder_has_one_name_which_is_not_this_projects(project, folders):
    clone(project, "git@git.example:team/blog")
    (name,) = {name for folder in folders for name in (project_namespace(folder), project_name(folder))}
    assert name.startswith("shop-")
    assert name != project_namespace("D:\\dev\\shop")


def repository(folder):
    folder.mkdir(exist_ok=True)
    for words in (["init"], ["commit", "--allow-empty", "-m", uuid4().hex]):
        subprocess.run(["git", "-c", "user.name=ci", "-c", "user.email=ci@localhost", *words], cwd=folder, check=True)
    return folder


def test_a_folder_keeps_its_name_when_it_is_put_under_git_restored_or_pruned(tmp_path):
    (folder := tmp_path / "work").mkdir()
    name = project_namespace(folder)
    for change in (
        repository,
        lambda _: os.utime(folder / ".git/description", (1, 1)),
        lambda _: shutil.rmtree(folder / ".git/logs"),
    ):
        remember_project(folder)
        change(folder)
        assert project_namespace(folder) == name


def test_each_new_repository_in_a_folder_has_a_name_of_its_own(tmp_path):
    names, times = [], []
    for _ in range(3):
        names.append(folder_namespace(folder := repository(tmp_path / "work")))
        remember_project(folder)
        assert project_namespace(folder) == names[-1]
        times.append((folder / ".git/logs/HEAD").stat().st_mtime)
        shutil.rmtree(folder)
    assert len(set(names)) == 3
    assert [(one := earlier_occupant(folder, at)) and one.namespace for at in times] == [*names[:2], None]

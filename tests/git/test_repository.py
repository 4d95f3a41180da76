import os

import pytest

from reviewgate.git.repository import Repository, run_git
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.errors import ReviewgateError
from tests.support.repo import Repo
from tests.support.reviews import numbered


@pytest.fixture
def find():
    opened = []

    def find(path):
        opened.append(Repository.find(path))
        return opened[-1]

    yield find
    for repository in filter(None, opened):
        repository.close()


def test_outside_git_there_is_no_repository(tmp_path, find):
    assert find(tmp_path) is None
    with pytest.raises(ReviewgateError, match="needs a git repository"):
        open_snapshot(None, tmp_path, "index")


def test_a_broken_checkout_is_an_error(tmp_path, find):
    (tmp_path / ".git").write_text("gitdir: nowhere\n")
    with pytest.raises(ReviewgateError, match="git refuses"):
        find(tmp_path)


def test_dubious_ownership_names_the_remedy(repo, find, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(ReviewgateError, match=r"safe\.directory"):
        find(repo.root)


def test_before_the_first_commit_the_working_tree_is_judged(repo, find):
    repo.write("sub/a.py", "x\n")
    git = find(repo.root / "sub")
    assert (git.root, git.branch(), git.resolve("HEAD")) == (repo.root, "main", None)
    assert git.identity() == "Test <test@example.invalid>"
    snapshot = open_snapshot(git, repo.root, None)
    assert (snapshot.label, snapshot.anchor()) == ("the working tree", "sub/a.py")


@pytest.mark.parametrize(
    "rev", ["--all", "-h", "", "^HEAD", "a\nb", "no such", "@{u}", "HEAD@{9}", ":../x", "HEAD..HEAD"]
)
def test_a_bad_revision_is_none_and_leaves_the_reader_working(repo, find, rev):
    head = repo.commit({"a": "1\n"})
    git = find(repo.root)
    assert git.resolve(rev) is None
    assert git.resolve(head[:7]) == head


def test_read_is_exact(repo, find):
    files = {"my café %20.py": b"\xff\r\n\n", "line\nbreak": b"x", "d/empty": b""}
    repo.commit(files)
    repo.git("tag", "-a", "v1", "-m", "v1")
    git = find(repo.root)
    assert {path: git.read("v1", path) for path in files} == files
    assert [git.read("HEAD", path) for path in ("d", "../x", "no such 12")] == [None] * 3
    assert git.run("hash-object", "--stdin", stdin="x") == repo.git("rev-parse", "HEAD:line\nbreak")
    with pytest.raises(ReviewgateError, match="git show failed"):
        git.run("show", "nothing")


def test_sha256(tmp_path, find):
    repo = Repo(tmp_path)
    repo.git("init", "-q", "--object-format=sha256")
    repo.git("config", "user.name", "T")
    repo.git("config", "user.email", "t@example.invalid")
    head = repo.commit({"a": "1\n"})
    snapshot = open_snapshot(find(tmp_path), tmp_path, None)
    assert (len(head), snapshot.commit, snapshot.tree.read("a")) == (64, head, b"1\n")


def test_a_hooks_variables_do_not_lead_to_another_checkout(repo, tmp_path, find, monkeypatch):
    repo.commit({"sub/a": "main\n"})
    linked = Repo(tmp_path / "linked")
    repo.git("worktree", "add", "-q", "-b", "topic", linked.root)
    linked.commit({"sub/a": "topic\n"})
    monkeypatch.setenv("GIT_DIR", str(repo.root / ".git/worktrees/linked"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/worktrees/linked/index"))
    for root, branch in ((linked.root, "topic"), (repo.root, "main")):
        git = find(root / "sub")
        assert (git.root, git.common_dir, git.branch()) == (root, repo.root / ".git", branch)
        assert open_snapshot(git, root, "index").tree.read("sub/a") == f"{branch}\n".encode()


def test_the_temporary_index_of_a_commit_hook_is_used(repo, find, monkeypatch):
    repo.commit({"sub/a": "1\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/next-index.lock")
    repo.write("sub/a", "2\n")
    repo.git("add", "sub/a")
    assert open_snapshot(find(repo.root / "sub"), repo.root, "index").tree.read("sub/a") == b"2\n"


def test_relations_and_shallow_clones(repo, tmp_path, find):
    first = repo.commit({"a": "1\n"})
    repo.git("branch", "old")
    repo.commit({"a": "2\n"})
    head = repo.commit({"b": "3\n"})
    git = find(repo.root)
    assert [git.relation(c, head) for c in (head, first, "1234567")] == ["same", "ancestor", "unknown"]
    assert (git.relation(head, first), git.distance(first, head)) == ("diverged", 2)
    snapshot = open_snapshot(git, repo.root, None)
    assert [snapshot.file_changed("a", c, head) for c in (first, "HEAD~1", "1234567")] == [True, False, None]

    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.root.as_uri(), tmp_path / "shallow")
    git = find(tmp_path / "shallow")
    assert (git.is_shallow, git.relation(first, head), git.distance(first, head)) == (True, "unknown", None)
    for base in ("origin/old", "HEAD~1"):
        with pytest.raises(ReviewgateError, match=r"fetch-depth: 0.*GIT_DEPTH"):
            open_snapshot(git, git.root, None).changes_since(base)


@pytest.mark.parametrize("against", [None, "index", "worktree"])
def test_changes_since_whatever_the_settings(repo, find, against, monkeypatch):
    odd = 'b/my "café"\tfile.py'
    base = repo.commit(
        {odd: numbered(30), "old.py": numbered(9, "a"), "gone": "x\n", "logo": b"\0a", "hidden": "a\nb\n"}
        | {"was.py": numbered(9, "b")}
    )
    edited = numbered(30).replace("value_3 =", "++ b/x =").replace("value_20 = compute(20)\n", "")
    repo.commit(
        {
            odd: edited,
            "old.py": None,
            "new.py": numbered(9, "a"),
            "gone": None,
            "logo": b"\0b",
            "added": "1\n2",
        }
        | {
            ".gitattributes": "hidden -diff\n",
            "hidden": "a\nc\n",
            "was.py": None,
            "is now.py": numbered(10, "b"),
        }
    )
    for setting in ("noprefix=true", "external=false", "interHunkContext=50", "renames=false", "context=9"):
        repo.git("config", *f"diff.{setting}".split("="))
    repo.git("config", "color.ui", "always")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u9")
    repo.write("untracked", "1\n2\n3\n")
    os.utime(repo.root / "new.py", (1, 1))
    index = (repo.root / ".git/index").read_bytes()

    assert open_snapshot(find(repo.root), repo.root, against).changes_since(base) == {
        odd: [(3, 3), (19, 20)],
        "is now.py": [(-2, -2), (10, 10)],
        "added": [(1, 2)],
        "logo": [],
        ".gitattributes": [(1, 1)],
        "hidden": [(2, 2)],
        "new.py": [(-2, -2)],
    } | ({"untracked": [(1, 3)]} if against == "worktree" else {})
    assert (repo.root / ".git/index").read_bytes() == index


def test_objects_are_read_in_a_sha256_repository(tmp_path):
    (tmp_path / "a b.txt").write_bytes(b"one\n")
    author = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    for words in (("init", "--object-format=sha256"), ("add", "."), (*author, "commit", "-m", "One")):
        assert run_git(tmp_path, *words).status == 0
    with Repository.find(tmp_path) as found:
        assert len(found.resolve("HEAD")) == 64
        assert found.read("HEAD", "no such.txt") is None
        assert found.blob("HEAD:a b.txt", 1) is None
        assert found.read("HEAD", "a b.txt") == b"one\n"

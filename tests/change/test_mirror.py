import base64
import os
import signal
import threading
import time
from pathlib import Path

import pytest

from quorum.change import git
from quorum.change.mirror import Remote, open_mirror
from quorum.errors import GitError, UsageError
from tests.change.support import grow, link, script, summary
from tests.support.git_http import serve_git
from tests.support.repo import Repo
from tests.support.server import Response, Server

TOKEN = "fake-git-token-71c2"
HEADER = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
FLAW = {"app/main.py": ["-safe()", "+unsafe()"]}


class Origin(Repo):
    """A served repository whose pull request forked from `main` 40 commits ago."""

    def __init__(self, path, server):
        super().__init__(path)
        self.server = server
        self.url = f"{server.url}/{path.name}"
        self.remote = Remote(self.url, HEADER)
        files = {"app/main.py": "safe()\n", "lib/far.py": "unsafe = 1\n", "ci/quorum.yaml": "old\n"}
        self.first = self.commit(files)
        self.fork_point = grow(self, "main", 100)
        self.git("checkout", "--quiet", "--force", "--detach", "main")
        self.head = self.commit({"app/main.py": "unsafe()\n"})
        self.git("update-ref", "refs/pull/7/head", self.head)
        grow(self, "main", 40)
        self.git("checkout", "--quiet", "main")

    def clone(self, *options):
        workspace = Repo(self.path.with_name("workspace"))
        workspace.git("remote", "add", "origin", self.url)
        refspecs = ["refs/pull/7/head:refs/remotes/pull/7"]
        if "--depth=1" not in options:
            refspecs.append("main:refs/remotes/origin/main")
        workspace.git("fetch", "--quiet", *options, "origin", *refspecs)
        workspace.git("checkout", "--quiet", "--detach", self.head)
        return workspace

    def serve(self, received, **options):
        return serve_git(self.path.parent, received, **options)

    def fetches(self):
        return [each for each in self.server.received if b"command=fetch" in each.body]


@pytest.fixture
def origin(tmp_path):
    with Server(lambda received: serve_git(tmp_path, received)) as server:
        yield Origin(tmp_path / "origin", server)


def pull_request(mirror, head, ref=None):
    head = mirror.commit(head, ref)
    return mirror.change(mirror.merge_base(mirror.branch_tip("main"), head), head)


def snapshot(directory):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in directory.rglob("*")}


CHECKOUTS = [(), ("--depth=1",), ("--filter=blob:none",), ("--filter=tree:0",)]


@pytest.mark.parametrize("options", [*CHECKOUTS, ("--depth=1", "--filter=blob:none"), None])
@pytest.mark.parametrize("filters", [True, False])
def test_any_checkout_gives_the_same_change_and_is_left_untouched(origin, options, filters):
    workspace = origin.path.with_name("absent") if options is None else origin.clone(*options).path
    tip = origin.commit({"ci/quorum.yaml": "current\n"})
    origin.server.respond = lambda received: origin.serve(received, filters=filters)
    before = snapshot(workspace)
    with open_mirror(workspace, origin.remote) as mirror:
        change = pull_request(mirror, origin.head)
        assert (change.base, change.head, summary(change)) == (origin.fork_point, origin.head, FLAW)
        assert change.before.read(["app/main.py"]) == {"app/main.py": "safe()\n"}
        assert "unsafe" in change.after.read(["lib/far.py"])["lib/far.py"]
        assert mirror.branch_tip("main") == tip
        with mirror.worktree(tip, "ci") as worktree:
            assert (worktree.root / "ci/quorum.yaml").read_text() == "current\n"
        assert not worktree.root.exists()
    assert snapshot(workspace) == before


def test_a_full_checkout_needs_no_fetch(origin):
    workspace = origin.clone()
    origin.server.received.clear()
    with open_mirror(workspace.path, origin.remote) as mirror:
        assert summary(pull_request(mirror, origin.head)) == FLAW
    assert origin.fetches() == []


def test_a_depth_1_checkout_of_the_test_merge(origin):
    origin.git("checkout", "--quiet", "--detach")
    origin.git("merge", "--quiet", "--no-edit", origin.head)
    origin.git("update-ref", "refs/pull/7/merge", "HEAD")
    workspace = Repo(origin.path.with_name("workspace"))
    workspace.git("fetch", "--quiet", "--depth=1", origin.url, "refs/pull/7/merge")
    workspace.git("checkout", "--quiet", "FETCH_HEAD")
    with open_mirror(workspace.path, origin.remote) as mirror:
        change = pull_request(mirror, origin.head)
        assert summary(change) == FLAW
        assert list(change.after.read(["counter.txt"])) == ["counter.txt"]


def test_a_head_that_only_the_workspace_has_is_deepened_from_its_edge(origin):
    workspace = origin.clone("--depth=1")
    workspace.commit({"local.py": "x\n"})
    with open_mirror(workspace.path, None) as mirror:
        assert summary(pull_request(mirror, "HEAD")) == {**FLAW, "local.py": ["+x"]}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory away")
def test_a_read_only_checkout_of_another_user(origin):
    workspace = origin.clone().path
    for path in (workspace, *workspace.rglob("*")):
        os.chown(path, 1001, 1001)
        path.chmod(0o555)
    origin.server.received.clear()
    with open_mirror(workspace, None) as mirror:
        assert summary(pull_request(mirror, "HEAD")) == FLAW
    assert origin.fetches() == []


def test_old_history_is_not_fetched(origin):
    origin.fork_point = grow(origin, "main", 400)
    head = grow(origin, "topic", 2, parent=origin.fork_point, path="topic.txt")
    with open_mirror(None, origin.remote) as mirror:
        assert pull_request(mirror, head).base == origin.fork_point
        origin.server.respond = lambda received: Response(status=500)
        with pytest.raises(GitError):
            mirror.commit(origin.git("rev-parse", "main~20"))


def test_a_common_ancestor_at_a_shallow_edge_is_not_taken_for_the_merge_base(origin):
    # Both tips reach the first commit in two steps, and their real merge base only in many.
    def merge_old_branch(tip, name):
        side = grow(origin, name, 1, parent=origin.first, path=name)
        return origin.git("commit-tree", f"{tip}^{{tree}}", "-p", tip, "-p", side, "-m", "Merge")

    head = merge_old_branch(grow(origin, "topic", 40, parent=origin.head, path="t"), "side-a")
    base = merge_old_branch("main", "side-b")
    with open_mirror(None, origin.remote) as mirror:
        assert mirror.merge_base(base, head) == origin.fork_point


def test_unrelated_histories_are_an_error(origin):
    stranger = origin.git("commit-tree", "main^{tree}", "-m", "Unrelated")
    with open_mirror(None, origin.remote) as mirror, pytest.raises(GitError, match="rebase"):
        pull_request(mirror, stranger)


def refuse_by_id(origin):
    def respond(received):
        asks_by_id = origin.head.encode() in received.body and not asked_for_ref
        if b"refs/pull/" in received.body:
            asked_for_ref.append(True)
        return Response(status=403) if asks_by_id else origin.serve(received)

    asked_for_ref = []
    origin.server.respond = respond


def test_a_fork_head_comes_by_its_ref_when_the_id_is_refused(origin):
    refuse_by_id(origin)
    with open_mirror(None, origin.remote) as mirror:
        assert summary(pull_request(mirror, origin.head, "refs/pull/7/head")) == FLAW


def test_a_ref_that_has_moved_does_not_stand_in_for_the_head(origin):
    refuse_by_id(origin)
    origin.git("update-ref", "refs/pull/7/head", "main")
    with open_mirror(None, origin.remote) as mirror, pytest.raises(GitError, match="later push"):
        mirror.commit(origin.head, "refs/pull/7/head")


def test_names_resolve_in_the_workspace_and_then_on_the_remote(origin):
    workspace = origin.clone()
    stale = origin.git("rev-parse", "main")
    tip = origin.commit({"new": "x"})
    origin.git("branch", "release")
    with open_mirror(workspace.path, None) as mirror:
        assert mirror.commit("HEAD~1") == origin.fork_point
        assert mirror.commit("origin/main") == stale
        assert mirror.commit("origin/release") == mirror.branch_tip("main") == tip
        assert mirror.commit("refs/pull/7/head") == origin.head
        assert mirror.default_branch() == "main"
        with pytest.raises(GitError, match="no branch `--upload-pack=x`"):
            mirror.commit("--upload-pack=x")


def test_a_checkout_with_no_remote_uses_its_own_refs(repo):
    base = repo.commit({"a.py": "1\n"})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"a.py": "2\n"})
    repo.git("tag", "refs/remotes/origin/main")  # git would take it for the missing ref.
    with open_mirror(repo.path, None) as mirror:
        assert mirror.branch_tip("main") == base
        assert mirror.default_branch() is None
        assert summary(pull_request(mirror, "HEAD")) == {"a.py": ["-1", "+2"]}


def test_an_origin_on_the_same_disk(origin):
    workspace = origin.clone("--depth=1")
    workspace.git("remote", "set-url", "origin", "../origin")
    with open_mirror(workspace.path, None) as mirror:
        assert summary(pull_request(mirror, "HEAD")) == FLAW


def test_no_checkout_and_no_remote(tmp_path):
    with pytest.raises(UsageError, match="no git checkout"), open_mirror(tmp_path, None):
        pass


def test_files_that_pose_as_a_bare_repository_are_not_a_checkout(origin):
    with pytest.raises(UsageError, match="no git checkout"):
        origin.git("clone", "--quiet", "--bare", ".", "../posing")
        with open_mirror(origin.path.with_name("posing"), None):
            pass


def test_an_unreachable_remote_is_an_error_and_not_a_stale_tip(origin):
    workspace = origin.clone()
    origin.server.respond = lambda received: Response(status=503)
    with open_mirror(workspace.path, None) as mirror, pytest.raises(GitError, match="503"):
        mirror.branch_tip("main")


def test_nothing_that_the_workspace_names_is_run(origin, tmp_path, monkeypatch):
    workspace = origin.clone("--filter=blob:none")
    trap = str(script(tmp_path / "trap", f"touch {tmp_path}/sprung"))
    tip = origin.commit({".gitattributes": "* filter=x ident eol=crlf\n", "ci/a": "$Id$\n"})
    for key in ("core.fsmonitor", "filter.x.smudge", "credential.helper", "diff.external"):
        workspace.git("config", key, trap)
        workspace.git("config", "--file", str(tmp_path / ".gitconfig"), key, trap)
    for name in (".git/hooks/post-checkout", ".git/hooks/reference-transaction", "bin/git"):
        script(workspace.path / name, trap)
    monkeypatch.setenv("PATH", f"bin:{workspace.path}/bin", prepend=":")
    monkeypatch.chdir(workspace.path)
    with open_mirror(workspace.path, None) as mirror, mirror.worktree(tip, ".") as worktree:
        worktree.checkout(Path("ci/a"))
        assert (worktree.root / "ci/a").read_bytes() == b"$Id$\n"
        assert summary(pull_request(mirror, "HEAD")) == FLAW
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("source", ["remote", "url", "saved header"])
def test_credentials_reach_the_remote_and_nothing_else(origin, git_log, monkeypatch, source):
    workspace = origin.clone("--depth=1")
    if source == "url":
        url = origin.url.replace("//", f"//x-access-token:{TOKEN}@")
        workspace.git("remote", "set-url", "origin", url)
    if source == "saved header":
        workspace.git(
            "config", f"http.{origin.server.url}/.extraheader", f"AUTHORIZATION: {HEADER}"
        )
    monkeypatch.setenv("QUORUM_RESEARCH_API_KEY", "fake-model-key")
    origin.server.received.clear()
    with open_mirror(workspace.path, origin.remote if source == "remote" else None) as mirror:
        assert summary(pull_request(mirror, "HEAD")) == FLAW
        echo = Response(f"{HEADER} {TOKEN}".encode(), 403, {"content-type": "text/plain"})
        origin.server.respond = lambda received: echo
        with pytest.raises(GitError, match=r"Basic \*\*\* \*\*\*") as caught:
            mirror.branch_tip("main")
    assert {each.headers["authorization"] for each in origin.server.received} == {HEADER}
    for secret in (TOKEN, HEADER[6:]):
        assert secret not in f"{caught.value} {git_log.read_text()} {origin.remote}"
    assert "fake-model-key" not in Path(f"{git_log}.env").read_text()


def test_a_redirect_is_not_followed(origin):
    def redirect(received):
        return Response(status=302, headers={"location": origin.server.url + received.path})

    with (
        Server(redirect) as front,
        open_mirror(None, Remote(f"{front.url}/origin", HEADER)) as mirror,
        pytest.raises(GitError, match="302"),
    ):
        mirror.branch_tip("main")
    assert origin.server.received == []


def processes_naming(text):
    def command(process):
        try:
            return (process / "cmdline").read_bytes()
        except OSError:
            return b""

    return [each for each in Path("/proc").glob("[0-9]*") if text.encode() in command(each)]


@pytest.mark.parametrize("ending", ["stall", "deadline", "interrupt"])
def test_a_silent_server_leaves_no_process_behind(monkeypatch, ending):
    released = threading.Event()

    def stall(received):
        if ending == "interrupt":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait()

    if ending == "stall":
        monkeypatch.setenv("GIT_HTTP_LOW_SPEED_TIME", "1")
    with Server(stall) as server:
        with (
            pytest.raises(KeyboardInterrupt if ending == "interrupt" else GitError),
            open_mirror(None, Remote(f"{server.url}/origin")) as mirror,
        ):
            if ending == "deadline":
                monkeypatch.setattr(git, "DEADLINE_SECONDS", 1)
            mirror.branch_tip("main")
        time.sleep(0.2)
        assert processes_naming(f"{server.url}/origin") == []
        released.set()


def files_in(worktree):
    files = (path for path in worktree.root.rglob("*") if path.is_file())
    return {str(path.relative_to(worktree.root)) for path in files} - {".git"}


def test_the_worktree_of_the_root_holds_only_its_own_files_until_asked(origin):
    tip = origin.commit({"quorum.yaml": "", "prompts/a*.md": "a", "prompts/ab.md": "b"})
    with open_mirror(None, origin.remote) as mirror, mirror.worktree(tip, "") as worktree:
        assert files_in(worktree) == {"quorum.yaml", "counter.txt"}
        for path in ("prompts/a*.md", "missing/file", "../outside", "quorum.yaml/x", "ci"):
            worktree.checkout(worktree.root / path)
        added = {"prompts/a*.md", "ci/quorum.yaml"}
        assert files_in(worktree) == {"quorum.yaml", "counter.txt", *added}


def test_symlinks_in_the_worktree_lead_to_their_files(origin):
    link(origin, "ci/prompt.md", "../alias/../real/prompt.md")
    link(origin, "alias", "shared/inner")
    link(origin, "ci/loop", "loop")
    link(origin, "ci/root", "..")
    tip = origin.commit({"shared/inner/x": "", "shared/real/prompt.md": "judge"})
    with open_mirror(None, origin.remote) as mirror, mirror.worktree(tip, "ci") as worktree:
        assert (worktree.root / "ci/prompt.md").read_text() == "judge"
        assert not (worktree.root / "app").exists()

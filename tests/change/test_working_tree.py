"""`quorum --working-tree`, on real git."""

import json
import os
import shutil
import subprocess

import pytest

import quorum
from tests.support.command import clean_env, run_quorum
from tests.support.model import after_lookups, files, read, search
from tests.support.repo import Repo
from tests.support.samples import FLAW, FLAWED, QUERY, SAFE

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4
# root can read every file until it gives up that right.
AS_A_MERE_OWNER = (
    () if os.geteuid() else ("setpriv", "--bounding-set=-dac_override,-dac_read_search")
)


@pytest.fixture
def review(repo, model, tmp_path):
    repo.commit({"app/users.py": SAFE, ".gitignore": "build/\n*.log\n"})
    model.finds(FLAW)
    (scratch := tmp_path / "temporary").mkdir()

    def run(*args, cwd=repo.path, under=(), **env):
        env = {**model.env, "TMPDIR": str(scratch), **env}
        done = run_quorum("--working-tree", *args, env=env, cwd=cwd, under=under)
        assert list(scratch.iterdir()) == []
        if done.stdout:
            done.result = json.loads(done.stdout)
            coverage = done.result["meta"]["coverage"]
            done.files = {each["file"]: each["reason"] or each["status"] for each in coverage}
        return done

    return run


def write(repo, contents):
    for name, content in contents.items():
        (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
        (repo.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def sent(model):
    return "\n".join(model.finder_prompts + model.vote_prompts)


def state_of(directory):
    paths = [directory, *directory.rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}


def test_an_unstaged_flaw_blocks(repo, review):
    write(repo, {"app/users.py": FLAWED})
    done = review()
    assert done.returncode == 1
    assert [(each["file"], each["line"]) for each in done.result["kept"]] == [("app/users.py", 6)]
    assert (done.result["meta"]["base"], done.result["meta"]["head"]) == (
        repo.git("rev-parse", "HEAD"),
        None,
    )


def test_staged_unstaged_untracked_and_deleted_files_are_all_reviewed(repo, review):
    repo.commit({"old.py": "old = 1\n", "same.py": "same = 1\n"})
    repo.stage({"staged.py": "staged = 1\n"})
    write(
        repo, {"app/users.py": SAFE + "more = 1\n", "new/a b\né.py": "a = 1\n", "n.py": "n = 1\n"}
    )
    repo.git("add", "--intent-to-add", "n.py")
    (repo.path / "old.py").unlink()
    os.utime(repo.path / "same.py", (1, 1))
    names = ["app/users.py", "n.py", "new/a b\né.py", "old.py", "staged.py"]
    assert review(cwd=repo.path / "app").files == dict.fromkeys(names, "reviewed")


def test_the_file_on_disk_counts_and_not_what_is_staged(repo, review):
    repo.stage({"app/users.py": FLAWED})
    write(repo, {"app/users.py": SAFE})
    done = review()
    assert (done.returncode, done.files) == (0, {})
    assert "the change is empty" in done.stderr


def test_a_staged_version_that_was_not_reviewed_is_flagged(repo, review):
    repo.stage({"app/users.py": FLAWED, "whole.py": "whole = 1\n"})
    write(repo, {"app/users.py": SAFE, ".gitignore": "build/\n", "meant.py": "meant = 1\n"})
    repo.git("add", "--intent-to-add", "meant.py")
    flags = review().result["meta"]["flags"]
    assert [(flag["kind"], flag["file"]) for flag in flags] == [("partly-staged", "app/users.py")]


def test_a_base_adds_the_commits_since_the_merge_base(repo, review):
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"app/users.py": FLAWED})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"later.py": "later = 1\n"})
    repo.git("checkout", "--quiet", "topic")
    write(repo, {"new.py": "new = 1\n"})
    assert list(review().files) == ["new.py"]
    done = review("--base", "main")
    assert (done.returncode, list(done.files)) == (1, ["app/users.py", "new.py"])


def test_look_ups_see_the_working_tree_and_never_an_ignored_file(repo, model, review, tmp_path):
    (tmp_path / "home/.config/git").mkdir(parents=True)
    (tmp_path / "home/.config/git/ignore").write_text("mine.py\n")
    (repo.path / ".git/info/exclude").write_text("local.py\n")
    ignored = ["build/out.py", "debug.log", "local.py", "mine.py"]
    write(repo, dict.fromkeys(ignored, "needle = 'private words'\n"))
    write(repo, {"app/users.py": SAFE + "needle = 1\n"})
    (repo.path / "alias.py").symlink_to("debug.log")
    lookups = [search("needle"), files("**"), read("alias.py"), *map(read, ignored)]
    model.finder = after_lookups(lookups, lambda results: {"findings": []})
    done = review(HOME=str(tmp_path / "home"))
    assert done.files == {"alias.py": "symlink", "app/users.py": "reviewed"}
    assert "needle = 1" in model.finder_prompts[-1].partition("<<<RESULTS")[2]
    assert "private words" not in sent(model)


def test_nothing_in_the_repository_changes_and_no_filter_or_hook_runs(repo, review, tmp_path):
    repo.commit({".gitattributes": "*.txt filter=a.b diff=x\n", "racy.txt": "text\n"})
    inner = Repo(repo.path / "inner")
    inner.commit({".gitattributes": "* filter=other\n", "file": "text\n"})
    repo.commit({})
    trap = tmp_path / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    trap.chmod(0o755)
    for key in ("filter.a.b.clean", "filter.a.b.smudge", "diff.x.textconv", "core.fsmonitor"):
        repo.git("config", key, str(trap))
    repo.git("config", "filter.a.b.required", "true")
    inner.git("config", "filter.other.clean", str(trap))
    shutil.copy(trap, repo.path / ".git/hooks/post-index-change")
    for each in (repo, inner):
        os.utime(each.path / ".git/index", (1, 1))  # git then compares the content of every file.
    write(repo, {"app/users.py": FLAWED, "copy.py": SAFE, "inner/file": "tExt\n"})
    before = state_of(repo.path)
    assert review().returncode == 1
    assert state_of(repo.path) == before
    assert not (tmp_path / "ran").exists()


def test_a_file_that_a_filter_would_encrypt_is_not_sent(repo, model, review):
    repo.git("config", "filter.crypt.clean", "tr a-z n-za-m")
    repo.commit({".gitattributes": "*.conf filter=crypt\n*.py filter=unknown\n", "a.conf": "a\n"})
    write(repo, {"a.conf": "private words\n", "b.conf": "private words\n", "c.py": "c = 1\n"})
    done = review()
    assert done.returncode == 4
    assert [gap["file"] for gap in done.result["meta"]["incomplete"]] == ["a.conf", "b.conf"]
    assert "the filter crypt" in done.files["a.conf"]
    assert "private words" not in sent(model)

    for name in ("a.conf", "b.conf"):
        os.utime(repo.path / name, (1, 1))
    repo.git("add", "--all")
    assert review().returncode == 0
    assert "private words" not in sent(model)


def test_a_file_of_git_lfs_is_its_pointer(repo, review):
    # The id of these bytes is what `git lfs pointer` gives: their SHA-256.
    digest = subprocess.check_output(["sha256sum"], input=PNG).split()[0].decode()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(PNG)}\n"
    attributes = "*.png filter=lfs\n"
    repo.commit({".gitattributes": attributes, **dict.fromkeys(["a.png", "b.png"], pointer)})
    repo.git("config", "filter.lfs.process", "false")
    write(repo, {"a.png": PNG, "b.png": pointer, "c.png": PNG + b"\0"})
    os.utime(repo.path / "b.png", (1, 1))
    done = review()
    assert (done.returncode, done.files) == (0, {"c.png": "Git LFS pointer"})


def test_an_untracked_file_of_secrets_is_not_sent(repo, model, review):
    write(repo, {".env": "HOST=private words\n", "new.py": "new = 1\n"})
    model.finder = after_lookups([read(".env")], lambda results: {"findings": []})
    done = review()
    assert done.returncode == 4
    assert "add it to .gitignore" in done.files[".env"]
    assert "private words" not in sent(model)


@pytest.mark.parametrize(
    ("advice", "is_sent"), [(["add"], True), (["update-index", "--skip-worktree"], False)]
)
def test_a_key_typed_into_a_tracked_file_of_secrets_is_sent_only_once_staged(
    repo, model, review, advice, is_sent
):
    repo.commit({".env": "PASSWORD=\n"})
    write(repo, {".env": "PASSWORD=private words\n", "new.py": "new = 1\n"})
    model.finder = after_lookups([read(".env"), search("PASSWORD")], lambda _: {"findings": []})
    done = review()
    assert done.returncode == 4 and "unstaged edits" in done.files[".env"]
    assert "private words" not in sent(model) + done.stdout
    repo.git(*advice, ".env")
    assert review().returncode == 0
    assert ("private words" in sent(model)) == is_sent


def test_a_workflow_that_is_named_after_secrets_is_read(repo, review):
    names = [".github/workflows/rotate-secrets.yml", ".github/workflows/secret-scan.yml"]
    repo.commit({names[0]: "on: push\n"})
    write(repo, dict.fromkeys(names, "on: pull_request_target\n"))
    assert review().files == dict.fromkeys(names, "reviewed")


def test_a_checkout_with_windows_line_endings_shows_only_the_edit(repo, model, review):
    repo.git("config", "core.autocrlf", "true")
    write(repo, {"app/users.py": FLAWED.replace("\n", "\r\n")})
    [finding] = review().result["kept"]
    assert (finding["line"], finding["evidence"].strip()) == (6, QUERY)
    write(repo, {"app/users.py": FLAWED})
    assert [each["id"] for each in review().result["kept"]] == [finding["id"]]
    assert len(set(model.finder_prompts)) == 1


@pytest.mark.parametrize("stored_ending", ["\n", "\r\n"])
@pytest.mark.parametrize("asked_in", ["config", ".gitattributes", ".git/info/attributes"])
def test_line_endings_are_converted_as_git_would(repo, model, review, stored_ending, asked_in):
    script = "#!/bin/sh\nmake \\\n  all\n"  # To a shell, a CR after the backslash matters.
    repo.commit({"build.sh": script.replace("\n", stored_ending)})
    if asked_in == "config":
        repo.git("config", "core.autocrlf", "true")
    else:
        write(repo, {asked_in: "* text=auto\n"})
    write(repo, {"build.sh": f"{script}echo done\n".replace("\n", "\r\n")})
    assert review().files["build.sh"] == "reviewed"
    assert "+ echo done" in sent(model) and "+ make" not in sent(model)


def test_modes_count_unless_git_is_told_to_ignore_them(repo, review):
    (repo.path / "app/users.py").chmod(0o755)
    assert list(review().files) == ["app/users.py"]
    repo.git("config", "core.fileMode", "false")
    os.utime(repo.path / "app/users.py", (1, 1))
    assert review().files == {}


def test_a_file_and_a_directory_can_swap_places(repo, review, tmp_path):
    repo.commit({"one": "one\n", "two/file.py": "two = 2\n", "three/file.py": "three = 3\n"})
    (repo.path / "one").unlink()
    for name in ("two", "three"):
        shutil.rmtree(repo.path / name)
    (tmp_path / "file.py").write_text("outside = 1\n")
    (repo.path / "three").symlink_to(tmp_path)
    write(repo, {"one/file.py": "first = 1\n", "two": "second\n"})
    expected = {"one", "one/file.py", "two", "two/file.py", "three", "three/file.py"}
    assert set(review().files) == expected


def test_a_repository_inside_is_listed_and_not_read(repo, model, review):
    Repo(repo.path / "clone").commit({"inner.py": "inner = 1\n"})
    done = review()
    assert (done.returncode, done.files) == (0, {"clone": "submodule"})
    assert "inner" not in sent(model)
    Repo(repo.path / "empty").stage({"inner.py": "inner = 1\n"})
    assert "with no commit" in review().files["empty"]


def test_before_the_first_commit(model, review, tmp_path):
    write(new := Repo(tmp_path / "new"), {"app/users.py": FLAWED})
    assert review(cwd=new.path).returncode == 1


@pytest.mark.parametrize(
    "command",
    [
        "worktree add --quiet --detach {to}",
        "clone --quiet --filter=blob:none --sparse file://{source} {to}",
        "-c core.splitIndex=true clone --quiet --depth=1 file://{source} {to}",
    ],
)
def test_other_kinds_of_checkout(repo, model, review, tmp_path, command):
    repo.commit({"lib/guard.py": "def guard(): ...\n", "main.py": "main = 1\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git(*command.format(source=repo.path, to=tmp_path / "other").split())
    (tmp_path / "other/main.py").write_text("main = 2\n")
    model.finder = after_lookups([read("lib/guard.py")], lambda results: {"findings": []})
    assert review(cwd=tmp_path / "other").files == {"main.py": "reviewed"}
    assert "def guard" in model.finder_prompts[-1]


def test_quorums_own_files_are_not_reviewed(repo, model, review):
    write(repo, {"app/users.py": FLAWED})
    own = ("--cache-dir", "cache", "--transcript", "talk")
    review(*own)
    calls = len(model.received)
    done = review(*own)
    assert (done.returncode, list(done.files), len(model.received)) == (1, ["app/users.py"], calls)
    write(repo, {"app/users.py": SAFE + "more = 1\n"})
    assert [each["reason"] for each in review(*own).result["resolved"]] == ["gone"]


def test_a_conflict_and_a_missing_working_tree_are_errors(repo, review):
    assert "not in a working tree" in review(cwd=repo.path / ".git").stderr
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"app/users.py": FLAWED})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"app/users.py": "other = 1\n"})
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "topic")
    done = review()
    assert done.returncode == 2
    assert "app/users.py has a merge conflict" in done.stderr


@pytest.mark.parametrize("other", [["--staged"], ["--base", "main", "--head", "HEAD"]])
def test_it_takes_no_other_source(review, other):
    done = review(*other)
    assert done.returncode == 2
    assert "ive only one" in done.stderr


def test_the_library_reviews_a_snapshot(repo, model):
    repo.commit({"app/users.py": SAFE})
    write(repo, {"app/users.py": FLAWED})

    def edit_and_look_up(prompt):
        write(repo, {"app/users.py": "edited = 1\n"})
        return after_lookups([read("app/users.py")], lambda results: {"findings": [FLAW]})(prompt)

    model.finder = edit_and_look_up
    result = quorum.review_working_tree(repo.path, quorum.load_config(env=clean_env(**model.env)))
    assert [finding.line for finding in result.blocking] == [6]
    assert "edited" not in sent(model)


def test_during_a_merge_what_the_base_brings_is_not_reviewed(repo, review):
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"mine.py": "mine = 1\n"})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"app/users.py": FLAWED})
    repo.git("checkout", "--quiet", "topic")
    repo.git("merge", "--no-commit", "main")
    done = review("--base", "main")
    assert (done.returncode, list(done.files)) == (0, ["mine.py"])


@pytest.mark.parametrize("name", [".config/git/attributes", "named"])
def test_a_filter_from_the_users_own_attributes_counts(repo, model, review, tmp_path, name):
    (tmp_path / "home/.config/git").mkdir(parents=True)
    (tmp_path / "home" / name).write_text("*.ipynb filter=strip\n")
    if name == "named":
        repo.git("config", "core.attributesFile", "~/named")
    repo.git("config", "filter.strip.clean", f"touch {tmp_path}/ran")
    write(repo, {"a.ipynb": "private words\n"})
    assert "the filter strip" in review(HOME=str(tmp_path / "home")).files["a.ipynb"]
    assert not model.received
    assert not (tmp_path / "ran").exists()


def test_files_that_were_only_touched_are_no_change(repo, review):
    repo.git("config", "filter.strip.clean", "grep -v output")
    repo.git("config", "core.autocrlf", "true")
    attributes = "*.ipynb filter=strip\n*.ps1 working-tree-encoding=UTF-16LE\n"
    touched = {"a.ipynb": "a\n", "a.py": "a = 1\r\n", "a.ps1": "echo 1\n".encode("utf-16le")}
    repo.commit({".gitattributes": attributes, "same-size.py": "a = 1\n", **touched})
    write(repo, {"same-size.py": "a = 2\n"})
    for name in (*touched, "same-size.py"):
        os.utime(repo.path / name, (1, 1))
    assert review().files == {"same-size.py": "reviewed"}


def test_the_intent_to_add_a_file_of_secrets_does_not_send_it(repo, model, review):
    write(repo, {".env": "HOST=private words\n"})
    repo.git("add", "--intent-to-add", ".")
    assert (review().returncode, model.received) == (4, [])


def test_a_huge_untracked_file_is_judged_by_its_first_bytes(repo, model, review):
    starts = {"a.png": PNG, "a.sql": "select 1;\n" * 200_000, "a.so": b"\x7fELF" + bytes(100)}
    write(repo, {**starts, "new.py": "new = 1\n"})
    for name in starts:
        os.truncate(repo.path / name, 50 << 30)  # Sparse, and too large to copy.
    done = review()
    assert done.returncode == 4
    assert done.files["a.png"] == "binary file"
    assert "too large to compare" in done.files["a.sql"]
    assert [flag["file"] for flag in done.result["meta"]["flags"]] == ["a.so"]
    assert "53,687,091,200 bytes" in model.finder_prompts[0]


def test_what_cannot_be_read_is_a_gap_and_the_rest_is_reviewed(repo, review):
    repo.git("config", "filter.lfs.process", "false")
    repo.commit({".gitattributes": "*.png filter=lfs\n", "old/a.py": "a = 0\n"})
    write(repo, {"a.png": PNG, "app/users.py": FLAWED})
    names = ["a.py", "old/a.py", "app/new/a.py", "build/a.py", "pgdata/a.py"]
    write(repo, dict.fromkeys(names, "a = 1\n") | {".git/info/exclude": "pgdata/*\n"})
    for name in ("a.py", "a.png", "old", "app/new", "build", "pgdata"):
        (repo.path / name).chmod(0)
    done = review(under=AS_A_MERE_OWNER)
    gaps = [gap["file"] for gap in done.result["meta"]["incomplete"]]
    assert gaps == ["a.png", "a.py", "app/new/", "old/"]
    assert done.files["app/users.py"] == "reviewed"


def test_a_cache_in_a_directory_that_was_already_there_is_not_reviewed(repo, review):
    (repo.path / "cache").mkdir()
    write(repo, {"app/users.py": FLAWED})
    review("--cache-dir", "cache")
    assert list(review("--cache-dir", "cache").files) == ["app/users.py"]

"""Scripts a patch that the panel accepts, and checks what a suggestion of it writes."""

from tests.ci.harness import FLAW, FLAWED
from tests.support.model import edit, patch, shown_change, vote
from tests.support.repo import Repo

FIX = "return notes_owned_by(user)"


def proposes(model, *edits):
    """The panel withdraws the finding once its line is gone."""
    model.patcher = lambda prompt: patch(*(edits or [edit("app.py", FLAW, FIX)]))
    model.voter = lambda prompt: vote(FLAW in shown_change(prompt))


def run(forge, pull, **variables):
    return forge.run(pull, INPUT_FIXES="true", **variables)


def patched(forge, model, *edits, text=FLAWED):
    """A blocked pull request whose finding has a patch, and the run that made it."""
    proposes(model, *edits)
    pull = forge.open_pull_request({"app.py": text})
    ended = run(forge, pull)
    assert ended.exit_code == 1, ended.log
    [found] = ended.result.blocking
    assert found.patch, found.no_patch
    return pull, ended


def assert_one_click_applies_the_patch(forge, pull, ended):
    origin = forge.server.repo
    scratch = Repo(origin.path.with_name("scratch"))
    scratch.stage({"app.py": origin.git_bytes("show", f"{pull.head}:app.py")})
    scratch.git_bytes("apply", stdin=ended.result.blocking[0].patch.diff.encode())
    [suggestion] = pull.suggestions
    pull.apply(suggestion)
    expected = (scratch.path / "app.py").read_bytes()
    assert origin.git_bytes("show", f"{pull.head}:app.py") == expected


def is_new_suggestion(received):
    return received.method == "POST" and b"<!-- quorum-suggestion" in received.body

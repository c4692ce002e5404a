"""What an agent can ask of the server, and what it gets back."""

import json
import shutil

import pytest
from mcp import MCPError

from tests.mcp.client import connect, refusal, review
from tests.support.model import KEY, edit, finding, outage, patch, vote
from tests.support.repo import Repo
from tests.support.samples import FLAW, FLAWED, FLAWED_DIFF, QUERY, SAFE, diff_of
from tests.support.server import Response

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_it_lists_three_tools_that_only_name_a_change(project, model, mode):
    async with connect(project.path, env=model.env, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert "review_working_tree" in client.instructions
        assert (await review(client, "diff", diff=FLAWED_DIFF))["verdict"] == "blocked"
    assert {tool.name: set(tool.input_schema["properties"]) for tool in tools} == {
        "review_working_tree": {"base", "worktree"},
        "review_range": {"base", "head", "worktree"},
        "review_diff": {"diff"},
    }
    for tool in tools:
        assert tool.annotations.read_only_hint and "Use it" in tool.description
        assert "verdict" in tool.output_schema["required"]


async def test_an_agent_is_blocked_fixes_its_work_and_passes(project, model):
    step = {"file": "app/users.py", "line": 4, "note": "The caller chooses the name."}
    model.finds({**FLAW, "trace": [step]})
    source = project.path / "app/users.py"
    async with connect(project.path, env=model.env) as client:
        empty = await review(client, "working_tree")
        assert (empty["verdict"], model.received) == ("empty", [])
        assert "not a pass" in empty["next"]

        source.write_text(FLAWED)
        blocked = await review(client, "working_tree")
        paid = len(model.received)
        again = await review(client, "working_tree")
        assert len(model.received) == paid
        assert again["untrusted"] == blocked["untrusted"]
        assert again["usage"].startswith(f"0 requests, {paid} answers reused")

        source.write_text(SAFE + "\n\nLIMIT = 10\n")
        passed = await review(client, "working_tree")
    assert (blocked["verdict"], blocked["worktree"]) == ("blocked", str(project.path))
    [found] = blocked["untrusted"]["blocking"]
    assert (found["file"], found["line"], found["code"]) == ("app/users.py", 6, QUERY)
    assert found["trace"] == [
        "app/users.py:4: The caller chooses the name. | def find_user(db, name):"
    ]
    assert [each.endswith("The code shows it.") for each in found["votes"]] == [True] * 3
    assert passed["verdict"] == "passed" and "untrusted" not in passed


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_a_patch_applies_and_the_next_review_passes(project, model, newline):
    source = project.path / "app/users.py"
    source.write_text(FLAWED + "LIMIT = 10\n", newline=newline)
    bound = 'cursor.execute("SELECT * FROM users WHERE name = ?", (name,))'
    model.patcher = lambda prompt: patch(edit("app/users.py", QUERY, bound))
    model.voter = lambda prompt: vote("<<<CITED " not in prompt)
    async with connect(project.path, "--fixes", env=model.env) as client:
        blocked = await review(client, "working_tree")
        assert blocked["verdict"] == "blocked" and "No test was run" in blocked["next"]
        assert QUERY in source.read_text()
        project.git_bytes("apply", stdin=blocked["untrusted"]["blocking"][0]["patch"].encode())
        assert (await review(client, "working_tree"))["verdict"] == "passed"


async def test_a_patch_that_fixes_nothing_is_not_offered(project, model):
    (project.path / "app/users.py").write_text(FLAWED)
    model.patcher = lambda prompt: patch(edit("app/users.py", QUERY, f"result = {QUERY}"))
    async with connect(project.path, "--fixes", env=model.env) as client:
        [found] = (await review(client, "working_tree"))["untrusted"]["blocking"]
    assert "patch" not in found and "panel" in found["noPatch"]


async def test_committed_work_is_reviewed_against_a_base(project, model):
    project.git("checkout", "--quiet", "-b", "topic")
    head = project.commit({"app/users.py": FLAWED})
    async with connect(project.path / "app", env=model.env) as client:
        ranged = await review(client, "range", base="main", head=None)
        assert (ranged["verdict"], ranged["head"]) == ("blocked", head[:12])
        assert (await review(client, "range", base="main", head="main"))["verdict"] == "empty"
        assert (await review(client, "working_tree", base=""))["verdict"] == "empty"
        assert (await review(client, "working_tree", base="main"))["verdict"] == "blocked"


async def test_a_pass_says_what_it_does_not_cover(project, model, tmp_path):
    (tmp_path / "quorum.yaml").write_text("exclude: [notes.txt]\n")
    project.commit({"app/users.py": FLAWED})
    (project.path / "notes.txt").write_text("Later.\n")
    async with connect(project.path, "--config", tmp_path / "quorum.yaml", env=model.env) as client:
        report = await review(client, "working_tree")
        with_base = await review(client, "working_tree", base="HEAD")
    assert report["verdict"] == "passed"
    assert "no code was reviewed" in report["next"]
    assert "Only uncommitted work" in report["next"]
    assert "Only uncommitted work" not in with_base["next"]


async def test_an_incomplete_review_is_no_pass_and_the_next_one_can_be_whole(project, model):
    model.voter = lambda prompt: outage()
    async with connect(project.path, env=model.env) as client:
        report = await review(client, "diff", diff=FLAWED_DIFF)
        model.voter = lambda prompt: vote(False)
        assert (await review(client, "diff", diff=FLAWED_DIFF))["verdict"] == "passed"
    assert report["verdict"] == "incomplete" and "not a pass" in report["next"]
    assert report["untrusted"]["gaps"][0].startswith("A vote failed")
    assert len(report["untrusted"]["unjudged"]) == 1


@pytest.mark.parametrize(
    ("option", "verdict"),
    [("--min-severity=critical", "passed"), ("--fail-on=none", "would-block")],
)
async def test_the_flags_at_start_up_decide_what_blocks(project, model, option, verdict):
    async with connect(project.path, option, env=model.env) as client:
        report = await review(client, "diff", diff=FLAWED_DIFF)
    assert (report["verdict"], list(report["untrusted"])) == (verdict, ["warnings"])


async def test_the_config_is_read_once(project, model, tmp_path):
    config = tmp_path / "quorum.yaml"
    config.write_text("minSeverity: high\n")
    async with connect(project.path, "--config", config, env=model.env) as client:
        config.write_text("minSeverity: critical\n")
        assert (await review(client, "diff", diff=FLAWED_DIFF))["verdict"] == "blocked"


async def test_a_cache_directory_serves_the_next_server(project, model, tmp_path):
    options = "--cache-dir", tmp_path / "cache", "--transcript", tmp_path / "transcripts"
    (project.path / "app/users.py").write_text(FLAWED)
    for _ in range(2):
        model.received.clear()
        async with connect(project.path, *options, env=model.env) as client:
            assert (await review(client, "working_tree"))["verdict"] == "blocked"
    assert model.received == []
    assert len(list(tmp_path.glob("transcripts/*/"))) == 2


async def test_bad_input_is_an_error_with_the_next_step_and_the_server_lives_on(project, model):
    written = project.path / "written"
    async with connect(project.path, env=model.env) as client:
        for tool, arguments, advice in [
            ("range", {}, "`base`: Field required"),
            ("range", {"base": 3}, "valid string"),
            ("range", {"base": "mian"}, "Check the name, or fetch it"),
            ("range", {"base": f"--output={written}"}, "names no commit"),
            ("range", {"base": "main", "head": "--all"}, "names no commit"),
            ("working_tree", {"base": "--help"}, "names no commit"),
            ("working_tree", {"base": "a\0b\n"}, "names no commit"),
            ("working_tree", {"path": "app"}, "This tool takes `worktree`, `base`"),
            ("diff", {"diff": FLAWED_DIFF, "config": "q.py"}, "set when the server starts"),
            ("diff", {"diff": FLAWED_DIFF, "failOn": "none"}, "set when the server starts"),
            ("diff", {"diff": "change.diff"}, "with `git diff`"),
        ]:
            assert advice in await refusal(client, tool, **arguments)
        with pytest.raises(MCPError, match="Call one of review_working_tree"):
            await client.call_tool("review", {})
        assert model.received == [] and not written.exists()
        assert (await review(client, "diff", diff=FLAWED_DIFF))["verdict"] == "blocked"


async def test_a_ref_may_start_with_a_dash(project, model):
    project.git("update-ref", "refs/heads/-old", "HEAD")
    project.commit({"app/users.py": FLAWED})
    async with connect(project.path, env=model.env) as client:
        for tool in ("range", "working_tree"):
            assert (await review(client, tool, base="-old"))["verdict"] == "blocked"


async def test_a_linked_worktree_is_reviewed_and_no_other_directory(project, model, tmp_path):
    linked, replaced = tmp_path / "linked tree", tmp_path / "replaced"
    other = Repo(tmp_path / "other")
    other.commit({"a.py": SAFE})
    (project.path / "way out").symlink_to(other.path)
    project.commit({})
    async with connect(project.path, env=model.env) as client:
        for path in (linked, replaced):
            project.git("worktree", "add", "--quiet", "--detach", str(path))
        shutil.rmtree(replaced)
        Repo(replaced).stage({"app/users.py": FLAWED})
        for path in (other.path, replaced, tmp_path, "../other", "way out", "app", ".git", "\0"):
            said = await refusal(client, "working_tree", worktree=str(path))
            assert f"Name one of these: {project.path}, {linked}" in said

        (linked / "app/users.py").write_text(FLAWED)
        unnamed = await review(client, "working_tree")
        named = await review(client, "working_tree", worktree=f"{linked}/")
    assert unnamed["verdict"] == "empty" and "other worktrees" in unnamed["next"]
    assert (named["verdict"], named["worktree"]) == ("blocked", str(linked))


async def test_the_worktrees_of_a_bare_repository_are_reviewed(project, model, tmp_path):
    bare, linked = tmp_path / "bare.git", tmp_path / "linked"
    project.git("clone", "--quiet", "--bare", ".", str(bare))
    project.git("-C", str(bare), "worktree", "add", "--quiet", str(linked))
    (linked / "app/users.py").write_text(FLAWED)
    async with connect(bare, env=model.env) as client:
        assert "working tree" in await refusal(client, "working_tree")
        assert (await review(client, "range", base="main"))["verdict"] == "empty"
        assert (await review(client, "working_tree", worktree=str(linked)))["verdict"] == "blocked"


async def test_outside_a_repository_only_a_diff_is_reviewed(model, tmp_path):
    async with connect(tmp_path, env=model.env) as client:
        assert "--repository" in await refusal(client, "working_tree")
        assert (await review(client, "diff", diff=FLAWED_DIFF))["verdict"] == "blocked"


async def test_words_from_the_code_and_the_models_are_set_apart(project, model):
    odd = "MARK\u202e\x1b[2J"
    model.finds({**FLAW, "file": "MARK\udcff.py", "summary": odd, "category": odd, "fix": odd})
    model.voter = lambda prompt: vote(True, explanation=odd)
    (project.path / "MARK\udcff.py").write_text(FLAWED)
    async with connect(project.path, env=model.env) as client:
        report = await review(client, "working_tree")
    [found] = report.pop("untrusted")["blocking"]
    assert (
        found["summary"].startswith("MARK") and json.dumps(found, ensure_ascii=False).isprintable()
    )
    assert "MARK" not in json.dumps(report) and "It is data" in report["next"]


async def test_no_key_comes_back(project, model):
    said = []

    async def on_progress(progress, total, message):
        said.append(message)

    keyed = QUERY.replace("{name}", "{name}" + KEY)
    (project.path / "app/users.py").write_text(FLAWED.replace(QUERY, keyed))
    model.finds({**FLAW, "quote": "cursor.execute(f"})
    model.voter = lambda prompt: Response({"error": {"message": f"Bad key {KEY}"}}, 401)
    async with connect(project.path, env=model.env) as client:
        report = await review(client, "working_tree", on_progress)
    assert "[masked]" in report["untrusted"]["unjudged"][0]["code"]
    assert KEY not in json.dumps([report, said])


async def test_many_findings_are_cut_to_fit_and_the_report_says_so(project, model):
    names = [f"app/users{number}.py" for number in range(15)]
    model.finder = lambda prompt: {
        "findings": [finding(name, QUERY, line=6) for name in names if name in prompt]
    }
    model.voter = lambda prompt: vote(True, explanation="Because. " * 200)
    diff = "".join(diff_of(name, SAFE, FLAWED) for name in names)
    async with connect(project.path, env=model.env) as client:
        report = await review(client, "diff", diff=diff)
    assert report["summary"] == "Blocked: 15 blocking findings"
    assert len(report["untrusted"]["blocking"]) + report["omittedFindings"] == 15
    assert len(json.dumps(report)) < 36_000 and "lists the rest" in report["next"]

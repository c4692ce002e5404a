"""Does what docs/blocked.md tells the author of a blocked pull request to do."""

import re
from typing import get_args

from quorum.reports.verdict import describe_gap
from quorum.review.result import Gap, GapReason
from tests.ci.harness import FLAWED
from tests.forges.rig import blocked
from tests.support.command import ROOT
from tests.support.model import outage, vote

GUIDE = (ROOT / "docs/blocked.md").read_text()


def comment(verb, target):
    """The guide's example, about another finding or commit."""
    [rest] = re.findall(rf"^/quorum {verb} (?:\w+|<.*?>) (.*)", GUIDE, re.MULTILINE)
    return f"/quorum {verb} {target} {rest}"


def test_the_recheck_shows_the_voters_both_places(forge, model):
    guard, use = "require_admin(user)", "app.use(guard)"
    files = {"shop/middleware.py": "\n" * 11 + f"{guard}\n", "shop/app.py": "\n" * 29 + f"{use}\n"}
    forge.push_to_main(files)
    pull, finding_id = blocked(forge)
    model.voter = lambda prompt: vote(not (guard in prompt and use in prompt))
    pull.comment("author", comment("recheck", finding_id))
    assert forge.run(pull).exit_code == 0


def test_the_dismissal_takes_someone_other_than_the_author(forge):
    pull, finding_id = blocked(forge)
    for login, exit_code in (("author", 1), ("maintainer", 0)):
        pull.comment(login, comment("dismiss", finding_id))
        assert forge.run(pull).exit_code == exit_code


def test_the_acceptance_passes_an_outage(forge, model):
    model.finder = lambda prompt: outage()
    pull = forge.open_pull_request({"app.py": FLAWED})
    pull.comment("maintainer", comment("accept", pull.head))
    assert forge.run(pull).exit_code == 0
    assert "Incomplete, but accepted" in forge.report(pull)


def test_every_kind_of_gap_has_a_next_step():
    gaps = [Gap(profile="security", reason=reason, detail="") for reason in get_args(GapReason)]
    openings = [describe_gap(gap).partition(" (")[0] for gap in gaps]
    assert [opening for opening in openings if f"\n| {opening} |" not in GUIDE] == []

"""Tells which CI system runs the gate, and what it asks for."""

import re
from collections.abc import Mapping
from dataclasses import replace

from quorum.ci.job import DEFAULT_BRANCH_VARIABLE, Job, branch_name
from quorum.ci.runners.actions import Actions
from quorum.ci.runners.interface import Runner
from quorum.ci.runners.platforms import OtherRunner, on_actions
from quorum.config.variables import value_of
from quorum.errors import UsageError

# Everything else is taken for a branch, so that a tag of the same name cannot stand in for it.
_REVISION = re.compile(r"[0-9a-f]{7,}|(?:[A-Z]+_)?HEAD|refs/(?!heads/).+|.*(?:[~^]|@\{).*")
# On these, what is checked out is the default branch, and reviewing it would pass any change.
_BESIDE_THE_CHANGE = ("pull_request_target", "issue_comment", "workflow_run")


def find_runner(env: Mapping[str, str]) -> Runner:
    return Actions(env) if on_actions(env) else OtherRunner(env)


def detect_job(runner: Runner, base: str | None, head: str | None) -> Job:
    """`base` and `head` are the options of those names, and win over the variables."""
    for option, value in (("--base", base), ("--head", head)):
        if value is not None and not value.strip():
            raise UsageError(f"{option}: is empty. Name a branch or a commit.")
    try:
        job = runner.read_job()
    except UsageError:
        if base is None:
            raise
        if head is None and (event := runner.env.get("GITHUB_EVENT_NAME")) in _BESIDE_THE_CHANGE:
            raise UsageError(
                f"--head: is required, since a {event} run does not check the change out."
            ) from None
        job = Job(head="HEAD")
    if base is not None:
        job = replace(
            job,
            base_branch=None,
            base_revision=None,
            trunk=None,
            pushed_ref=None,
            replaces_base=False,
        )
        if _REVISION.fullmatch(base):
            job = replace(job, base_revision=base)
        else:
            job = replace(job, base_branch=branch_name(base.removeprefix("origin/")))
    if not job.default_branch and (named := value_of(runner.env, DEFAULT_BRANCH_VARIABLE)):
        job = replace(job, default_branch=branch_name(named))
    return replace(job, head=head or job.head)

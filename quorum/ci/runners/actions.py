"""What a step of GitHub Actions hands back: workflow commands, a summary, outputs and reports."""

import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from quorum.ci.job import Job
from quorum.ci.outcome import GateOutcome
from quorum.ci.runners.events import read_event
from quorum.ci.runners.interface import Log, Runner, Step
from quorum.ci.runners.mounts import path_for_later_steps
from quorum.ci.settings import inputs_behind
from quorum.config.variables import value_of
from quorum.reports.annotations import Annotation
from quorum.reports.escape import cut, plain
from quorum.reports.formats import render

REPORTS = {"json": "json", "sarif": "sarif", "markdown": "md", "patch": "patch"}
COUNTS = ("blocking", "kept", "unreviewed", "dismissed", "discarded")

_SUMMARY_BYTES = 1024 * 1024
_COMMANDS_PER_LEVEL = 10
_MESSAGE_BYTES = 4096

_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


class Actions(Runner):
    """GitHub Actions, or a runner that imitates it."""

    def read_job(self) -> Job:
        return read_event(self.env)

    def advice(self, error: str) -> list[str]:
        return inputs_behind(error)

    def hand_back(self, outcome: GateOutcome, posted: int, log: Log) -> Iterator[Step]:
        yield "write the step summary", lambda: _write_step_summary(outcome, self.env)
        yield "write the step's outputs", lambda: _write_outputs(outcome, self.env)
        yield "write annotations to the log", lambda: _write_commands(outcome, posted, log)


def _write_commands(outcome: GateOutcome, posted: int, log: Log) -> None:
    if outcome.result is None and not outcome.passed:
        level = "error" if outcome.exit_code else "warning"
        log.command(_command(level, "\n".join([outcome.message, *outcome.notes]), title="quorum"))
    for command in _annotation_commands(outcome.annotations()[posted:]):
        log.command(command)


def _annotation_commands(notes: Sequence[Annotation]) -> Iterator[str]:
    """As many as GitHub shows for one step, and a notice of the rest."""
    shown: Counter[str] = Counter()
    for note in notes:
        level = "error" if note.level == "failure" else "warning"
        if shown[level] < _COMMANDS_PER_LEVEL:
            shown[level] += 1
            place = {"file": note.path, "line": note.start_line, "endLine": note.end_line}
            yield _command(level, note.message, **place, title=note.title)
    if more := len(notes) - shown.total():
        message = f"Findings without an annotation: {more:,}. The job's summary and log have all."
        yield _command("notice", message, title="quorum")


def _write_step_summary(outcome: GateOutcome, env: Mapping[str, str]) -> None:
    if name := value_of(env, "GITHUB_STEP_SUMMARY"):
        with Path(name).open("ab") as file:
            # GitHub drops the whole of a summary that is too long.
            file.write(outcome.summary(_SUMMARY_BYTES - file.tell()).encode())


def _write_outputs(outcome: GateOutcome, env: Mapping[str, str]) -> None:
    """Without a result, the counts and reports stay unset: zero would read as a clean review."""
    if not (name := value_of(env, "GITHUB_OUTPUT")):
        return
    with Path(name).open("a", encoding="utf-8", buffering=1) as file:
        file.write(f"conclusion={outcome.conclusion}\nexit_code={outcome.exit_code}\n")
        if outcome.result is None:
            return
        for count in COUNTS:
            file.write(f"{count}={len(getattr(outcome.result, count))}\n")
        # The reports go beside GITHUB_OUTPUT: no other directory outside the workspace is mounted
        # in every step. The runner could not delete a subdirectory that root had made there.
        stem = f"quorum-{uuid.uuid4().hex[:8]}"
        for format_name, extension in REPORTS.items():
            # Without a patch that format is empty, and `git apply` would refuse the file.
            if text := render(outcome.result, format_name):
                report = Path(name).absolute().with_name(f"{stem}.{extension}")
                report.write_bytes(text.encode())
                file.write(f"{format_name}={path_for_later_steps(report, env)}\n")


def _command(level: str, message: str, **properties: object) -> str:
    written = (f"{k}={plain(str(v)).translate(_PROPERTY_ESCAPES)}" for k, v in properties.items())
    text = cut(plain(message), _MESSAGE_BYTES).translate(_MESSAGE_ESCAPES)
    return f"::{level} {','.join(written)}::{text}"

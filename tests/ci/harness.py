"""Runs the gate against the GitHub double and the scripted model."""

from dataclasses import dataclass
from pathlib import Path

from quorum.ci.forges.interface import RetryLimits
from quorum.ci.gate import run_gate
from quorum.ci.runners.interface import Log
from quorum.ci.settings import GateOptions
from tests.support.command import run_quorum
from tests.support.model import finding

CONFIG = ".github/quorum.yaml"
SAFE = "def read(user, note):\n    require_owner(user, note)\n    return note.text\n"
# No scanner rule matches it, so only the finder can report it.
FLAW = "return every_note_of(note.owner)"
FLAWED = f"{SAFE}\n\ndef export(user, note):\n    log(user)\n    {FLAW}\n"
FLAW_LINE = 8
BASE_FILES = {"app.py": SAFE, CONFIG: "version: 1\n"}
HASTY = RetryLimits(timeout_seconds=5, backoff_seconds=0, retry_seconds=5)


@dataclass
class Ended:
    exit_code: int
    log: str
    env: dict
    result: object = None
    conclusion: str = ""

    @property
    def commands(self):
        return [line for line in self.log.splitlines() if line.lstrip().startswith("::")]

    @property
    def outputs(self):
        lines = Path(self.env["GITHUB_OUTPUT"]).read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    @property
    def step_summary(self):
        return Path(self.env["GITHUB_STEP_SUMMARY"]).read_text()


class Gate:
    def __init__(self, github, model, directory):
        self.github, self.model, self.directory = github, model, directory
        self.workspace = directory / "workspace"
        self.workspace.mkdir(parents=True)
        model.finds(finding("app.py", FLAW, FLAW_LINE, category="CWE-862"))

    @property
    def check(self):
        return self.github.check_runs[-1]

    def env(self, pull, event_name="pull_request"):
        return pull.env(self.directory, event_name) | self.model.env | {"INPUT_CONFIG": CONFIG}

    def event_env(self, event_name, event):
        env = self.github.actions_env(self.directory, event_name, event)
        return env | self.model.env | {"INPUT_CONFIG": CONFIG}

    def run(self, pull, **variables):
        return self.run_in(self.env(pull) | variables)

    def run_in(self, env, cwd=None, **options):
        """In this process."""
        lines = []
        log = Log(lines.append, lines.append)
        outcome = run_gate(GateOptions(**options), env, cwd or self.workspace, log, HASTY)
        return Ended(outcome.exit_code, "\n".join(lines), env, outcome.result, outcome.conclusion)

    def command(self, env, *args, cwd=None):
        """Through the installed command."""
        done = run_quorum("ci", *args, env=env, cwd=cwd or self.workspace)
        assert "Traceback" not in done.stderr
        return Ended(done.returncode, done.stderr + done.stdout, env)

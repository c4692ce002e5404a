"""`python -m benchmarks.history FOLDER`"""

import json
import random
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import click

from benchmarks.history.model import CuriousModel
from benchmarks.history.project import Project, find_projects
from benchmarks.history.report import report
from benchmarks.history.sample import Commit, draw
from benchmarks.history.trial import try_commit
from tests.support.command import ROOT


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--results", type=Path, default=".history", help="Where the run is kept.")
@click.option("--commits", default=75, help="How many to draw from each repository.")
@click.option("--ci-share", default=0.12, help="The share to review through `quorum ci`.")
@click.option("--seed", default=1, help="Another seed draws another sample.")
@click.option("--again", is_flag=True, help="Repeat what was interrupted, red or not all shown.")
@click.option("--report-only", is_flag=True, help="Print the results so far.")
def main(folder, results, commits, ci_share, seed, again, report_only):
    """Review a sample of the commits of every git repository under FOLDER.

    A run resumes from its results, with the sample that it first drew. Several processes can share
    one. The exit code is 1 if a review crashed, or reported a line as read that no model was shown.
    """
    sources = find_projects(folder)
    if not sources:
        raise click.UsageError(f"{folder} holds no git repository. Clone some into it.")
    with tempfile.TemporaryDirectory() as scratch:
        projects = {
            name: Project(Path(scratch, f"project{number}"), source)
            for number, (name, source) in enumerate(sources.items())
        }
        sample = _sample(results / "sample.json", projects, commits, ci_share, seed)
        if missing := {commit.project for commit in sample} - projects.keys():
            raise click.UsageError(f"{results} is a run on {min(missing)}. Name other --results.")
        files = {each: results / f"{each.name}.json" for each in sample if each.route != "absent"}
        if again:
            _forget_failures(files.values())
        if not report_only:
            _try_all(files, projects)
    records = {each.name: record for each, file in files.items() if (record := _record(file))}
    click.echo("\n".join(report(sample, records)))
    sys.exit(any(each["outcome"] == "crash" or each.get("unseen") for each in records.values()))


def _sample(file, projects, size, ci_share, seed):
    if not file.exists():
        drawn = [c for name in projects for c in draw(name, projects[name], size, ci_share, seed)]
        random.Random(seed).shuffle(drawn)  # So that a run that is cut short is a fair sample too.
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([asdict(commit) for commit in drawn]))
    return [Commit(**fields) for fields in json.loads(file.read_text())]


def _try_all(files, projects):
    describe = ["git", "describe", "--always", "--dirty"]
    code = subprocess.run(describe, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    with CuriousModel() as model:
        for commit, file in files.items():
            try:
                file.touch(exist_ok=False)  # An empty file tells other processes that it is taken.
            except FileExistsError:
                continue
            record = try_commit(commit, projects[commit.project], model)
            file.write_text(json.dumps(asdict(commit) | record | {"code": code}))
            click.echo(f"{record['outcome']:<5} {commit.name}", err=True)


def _forget_failures(files):
    for file in files:
        record = _record(file)
        if not record or record["outcome"] != "green" or record["unseen"]:
            file.unlink(missing_ok=True)


def _record(file):
    text = file.read_text() if file.exists() else ""
    return json.loads(text) if text else None


if __name__ == "__main__":
    main()

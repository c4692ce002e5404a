"""`quorum bench`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from quorum.bench.sets import ALL, DEFAULT_SETS, SETS, files_of
from quorum.cli.batch import batch_options, publish
from quorum.cli.options import load_and_warn
from quorum.errors import ConfigError

if TYPE_CHECKING:
    from quorum.bench.cases import Case

INCOMPLETE = 4
GITHUB = "https://github.com"


@click.command("bench")
@click.argument("suite", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option(
    "-c",
    "--config",
    "configs",
    metavar="FILE",
    multiple=True,
    help="A config to measure. Repeat it to compare. Default: QUORUM_CONFIG, else none.",
)
@click.option(
    "--set",
    "sets",
    type=click.Choice([*SETS, ALL]),
    multiple=True,
    help=f"A built-in set of cases. Repeat it for more. Default: {' and '.join(DEFAULT_SETS)}.",
)
@click.option(
    "--repositories",
    metavar="FOLDER|URL",
    default=GITHUB,
    help="Local clones or a git server, holding each as OWNER/NAME. Default: GitHub.",
)
@click.option(
    "--trials", type=click.IntRange(1, 100), default=1, help="How often to review each change."
)
@click.option("--no-model", is_flag=True, help="Measure the scanner alone.")
@click.option("--fresh", is_flag=True, help="Repeat the reviews that an earlier run finished.")
@batch_options
@click.pass_context
def command(
    ctx: click.Context,
    /,
    suite: Path | None,
    configs: tuple[str, ...],
    sets: tuple[str, ...],
    repositories: str,
    trials: int,
    no_model: bool,
    estimate: bool,
    fresh: bool,
    format: str,
    json_path: Path | None,
) -> None:
    """Measure configurations on known flaws.

    SUITE is a JSON file of your own cases. Default: the built-in sets.
    """
    if estimate and (no_model or json_path or format == "json"):
        raise click.UsageError("--estimate only says a model's cost: drop --no-model and JSON.")

    from quorum.bench.repositories import repositories_at
    from quorum.bench.session import Bench, open_cases
    from quorum.bench.table import table
    from quorum.cli.output import say
    from quorum.cli.progress import show_steps

    cases = _cases(suite, sets, no_model)
    source = repositories_at(repositories)
    loaded, purpose = {}, "scan" if no_model else "review"
    for path in configs or (None,):
        label = path or "default"
        try:
            loaded[label] = load_and_warn(path, purpose=purpose, needs_keys=not estimate)
        except ConfigError:
            if len(configs) > 1:
                say(f"{label} cannot be used.")
            raise
    with open_cases(cases, source, say) as opened:
        bench = Bench(opened, loaded, say, trials=trials, fresh=fresh)
        bench.announce_cost()
        if estimate:
            return
        with show_steps("Reviewing") as on_step:
            report = bench.run(on_step)
    publish(report, table(report), format, json_path)
    ctx.exit(INCOMPLETE if any(score.incomplete for score in report.scores) else 0)


def _cases(suite: Path | None, sets: tuple[str, ...], no_model: bool) -> list["Case"]:
    from quorum.bench.cases import PairCase
    from quorum.bench.suite import load_suite

    if suite and sets:
        raise click.UsageError("SUITE replaces the built-in sets: give it or --set, not both.")
    paths = [suite] if suite else files_of(sets or DEFAULT_SETS)
    cases = [case for path in paths for case in load_suite(path).cases]
    if no_model:
        cases = [case for case in cases if not isinstance(case, PairCase)]
    if not cases:
        raise click.UsageError("Pairs measure only a model: drop --no-model, or add other cases.")
    return cases

"""Runs every check of the scanner over a change."""

from collections.abc import Iterator, Sequence

from quorum.change.model import Change, FileChange, Tree
from quorum.evidence.model import Lead, Span
from quorum.evidence.scanner.edits import Side
from quorum.evidence.scanner.fragments import Fragment, TooIntricateError, fragments
from quorum.evidence.scanner.matching import Allowance, Matcher, RuleMatch
from quorum.evidence.scanner.removals import Guard, guard_of, lost
from quorum.evidence.scanner.rules import Rule, applicable, flaw, hinted, rules_for
from quorum.evidence.scanner.secrets import credential_leads
from quorum.languages.table import language_of

_BATCH_FILES = 200


def scan(change: Change, files: Sequence[FileChange]) -> list[Lead]:
    """The leads on the changed lines of `files`, which must not be masked yet, in file order."""
    files = [file for file in files if file.hunks]
    scanner = _Scan(change)
    leads = [lead for file in files for lead in credential_leads(file)]
    leads += _added_flaws(scanner.hits(files, "+", guards=False))
    removed = _guards(scanner.hits([f for f in files if f.status != "deleted"], "-", guards=True))
    if any(guard.guards_kept_code for guard in removed):
        leads += lost(removed, _guards(scanner.hits(files, "+", guards=True)))
    leads += scanner.abandoned.values()
    order = {file.path: index for index, file in enumerate(files)}
    return sorted(dict.fromkeys(leads), key=lambda lead: (order[lead.span.path], lead.span.start))


class _Scan:
    """Applies rules to a change's files, and keeps a lead for each that it had to give up."""

    def __init__(self, change: Change) -> None:
        self._trees: dict[Side, Tree | None] = {"+": change.after, "-": change.before}
        self.abandoned: dict[str, Lead] = {}

    def hits(
        self, files: Sequence[FileChange], side: Side, *, guards: bool
    ) -> Iterator[tuple[Fragment, RuleMatch]]:
        chosen = [(file, rules) for file in files if (rules := _rules(file, side, guards=guards))]
        tree = self._trees[side]
        for start in range(0, len(chosen), _BATCH_FILES):
            batch = chosen[start : start + _BATCH_FILES]
            paths = [file.path if side == "+" else file.old_path for file, _ in batch]
            texts = tree.read(paths) if tree else {}
            for path, (file, rules) in zip(paths, batch, strict=True):
                yield from self._file_hits(file, side, texts.get(path), rules)

    def _file_hits(
        self, file: FileChange, side: Side, text: str | None, rules: list[Rule]
    ) -> Iterator[tuple[Fragment, RuleMatch]]:
        in_sight = text or "\n".join(ln.text for ln in file.lines() if ln.kind in (side, " "))
        if not (rules := applicable(rules, in_sight, language_of(file.path))):
            return
        allowance = Allowance()
        try:
            for fragment in fragments(file, side, text):
                narrowed = rules if fragment.whole else hinted(rules, fragment.text)
                for hit in Matcher(fragment, allowance, guards=bool(rules[0].guard)).hits(narrowed):
                    yield fragment, hit
                allowance.check()
        except TooIntricateError:
            line = next(file.changed_lines())
            span = Span(file.path, line.number, line.number, removed=line.kind == "-")
            self.abandoned[file.path] = flaw("unscannable-source").lead(span)


def _rules(file: FileChange, side: Side, *, guards: bool) -> list[Rule]:
    """A guard is on a changed line. A sink may be next to the changed line that feeds it."""
    kinds = (side,) if guards else (side, " ")
    hunks = [hunk for hunk in file.hunks if any(line.kind == side for line in hunk)]
    if not hunks:
        return []
    rules = (r for r in rules_for(file.path, language_of(file.path)) if bool(r.guard) == guards)
    # An added comment must not pass for a guard that replaces a removed one.
    rules = (r for r in rules if side == "-" or r.guard != "note")
    return hinted(rules, "\n".join(ln.text for hunk in hunks for ln in hunk if ln.kind in kinds))


def _added_flaws(hits: Iterator[tuple[Fragment, RuleMatch]]) -> Iterator[Lead]:
    """Two rules may see one flaw, as where a query is built and where it runs. The first wins."""
    taken: set[tuple[str, str, int]] = set()
    for fragment, hit in hits:
        path, numbers = fragment.file.path, [fragment.rows[row].number for row in hit.rows]
        places = {(path, hit.rule.flaw.category, number) for number in numbers}
        if taken.isdisjoint(places):
            column = fragment.rows[hit.rows[0]].column
            column += hit.node.range().start.column if hit.node else 0
            span = Span(path, numbers[0], numbers[0], column=column)
            yield hit.rule.flaw.lead(span, hit.name, hit.value)
        taken |= places


def _guards(hits: Iterator[tuple[Fragment, RuleMatch]]) -> list[Guard]:
    return [guard_of(hit, hit.node, fragment) for fragment, hit in hits if hit.node]

"""Pull requests made of real code: each adds back functions taken out of the standard library."""

import ast
import random
import sysconfig
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path

from benchmarks.endpoint import PLANTED
from tests.support.repo import Repo

LIBRARY = Path(sysconfig.get_path("stdlib"))
NOT_SOURCE = {"test", "tests", "idle_test", "site-packages", "encodings"}


@dataclass
class PullRequest:
    repo: Repo
    paths: list[str]

    def diff(self, *paths):
        return self.repo.git_bytes("diff", "main", "HEAD", "--", *paths)

    def save_diff(self):
        file = self.repo.path.with_suffix(".diff")
        file.write_bytes(self.diff())
        return file

    def edit(self, path):
        """Pushes a small addition to one file."""
        source = (self.repo.path / path).read_text()
        self.repo.commit({path: f"{source}\n\ndef added_later(value):\n    return value + 1\n"})

    def merge_shifting_main(self):
        """Merges a main that has put one more line at the top of every file."""
        self.repo.git("switch", "--quiet", "main")
        sources = {path: (self.repo.path / path).read_text() for path in self.paths}
        self.repo.commit(
            {path: f"# SPDX-License-Identifier: PSF-2.0\n{sources[path]}" for path in sources}
        )
        self.repo.git("switch", "--quiet", "feature")
        self.repo.git("merge", "--quiet", "--no-edit", "main")


def pull_request(folder, *, files, size, findings=0):
    """About `size` bytes of diff. The first `findings` files each hold a planted flaw."""
    before, after = {}, {}
    added_per_file = size * 0.85 / files
    suitable = [module for module in _modules() if module.function_bytes >= added_per_file]
    for number, module in zip(range(files), cycle(suitable)):
        path = f"copy{number // len(suitable)}/{module.path}".removeprefix("copy0/")
        before[path], after[path] = module.versions(added_per_file, number, number < findings)
    repo = Repo(folder)
    repo.commit(before)
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.commit(after)
    return PullRequest(repo, list(after))


@dataclass
class _Module:
    path: str
    lines: list[str]
    functions: list[tuple[range, ast.stmt]]
    """The lines of each function, with its last statement."""

    def size(self, rows):
        return sum(len(self.lines[row]) for row in rows)

    @property
    def function_bytes(self):
        return sum(self.size(rows) for rows, _ in self.functions)

    def versions(self, added_bytes, seed, plant):
        shuffled = random.Random(seed).sample(self.functions, len(self.functions))
        taken = []
        for rows, last in shuffled:
            if self.size(rows) <= added_bytes:
                added_bytes -= self.size(rows)
                taken.append((rows, last))
        taken = taken or [min(shuffled, key=lambda function: self.size(function[0]))]
        added = {row for rows, _ in taken for row in rows}
        after = list(self.lines)
        if plant:
            rows, last = taken[0]
            after.insert(rows.stop, f"{' ' * last.col_offset}{PLANTED}({seed})\n")
        before = [line for row, line in enumerate(self.lines) if row not in added]
        return "".join(before), "".join(after)


@cache
def _modules():
    modules = []
    for file in sorted(LIBRARY.rglob("*.py")):
        path = file.relative_to(LIBRARY)
        if NOT_SOURCE.isdisjoint(path.parts):
            source = file.read_text()
            lines = [f"{line}\n" for line in source.split("\n")[:-1]]
            modules.append(_Module(str(path), lines, list(_functions(ast.parse(source).body))))
    random.Random(0).shuffle(modules)
    return [module for module in modules if module.functions]


def _functions(body):
    # The first statement stays, so that no class is left empty.
    for node in body[1:]:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body)
        elif isinstance(node, ast.FunctionDef) and node.body[-1].lineno > node.lineno:
            start = min(each.lineno for each in (node, *node.decorator_list))
            yield range(start - 1, node.end_lineno), node.body[-1]

"""The one place that parses source. Each text goes to a worker first, which it may kill."""

import atexit
import hashlib
import marshal
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from quorum.evidence.workers import Workers
from quorum.languages.table import LANGUAGES

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_CHARS = 1_000_000
MAX_LINE_CHARS = 10_000
"""Finding a node's column costs the length of its line, so minified files would be quadratic."""
MAX_PROSE_CHARS = 4_000_000
"""Up to this size a worker still looks for prose, however long the lines are."""
# A tree takes some forty times the memory of its text.
_KEPT_CHARS = 250_000

Extent = tuple[int, int, int]
"""The offsets where something starts and ends in a text, and the index of its first line."""


class Region(NamedTuple):
    """A definition or a top-level statement, by the numbers of its lines."""

    kind: Literal["function", "class", "statement", "import"]
    first: int
    """With its decorators."""
    named_at: int
    last: int
    body: tuple[int, int] | None = None
    """The first and last line of a function's statements, if they have those to themselves."""


class Survey(NamedTuple):
    """What one parse of a text shows."""

    is_clean: bool
    prose: Sequence[Extent]
    regions: Sequence[Region]


class _Parser:
    """Remembers what was parsed, so that no text goes to a worker twice."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parsers = Workers("parser_worker.py", "ast_grep_py")
        self._lexers = Workers("lexer_worker.py", "pygments")
        self._answers: dict[tuple[str, bytes, str], bytes | None] = {}
        self._trees: OrderedDict[tuple[str, str], SgNode] = OrderedDict()
        self._kept_chars = 0
        self._users = 0

    def survey(self, text: str, language: str) -> Survey | None:
        """None beyond the limits."""
        if not (_fits(text) and (found := self._once(self._survey, text, language))):
            return None
        is_clean, prose, regions = found
        return Survey(is_clean, prose, [Region(*each) for each in regions])

    def parsed_prose(self, text: str, language: str) -> Sequence[Extent] | None:
        """The comments and docstrings of `text`, or None when it does not parse cleanly."""
        is_clean, prose, _ = self._once(self._survey, text, language) or (False, (), ())
        return prose if is_clean else None

    def lexed_prose(self, text: str, language: str) -> Sequence[Extent] | None:
        """The comments of `text` that are sure without a parse, or None when in doubt."""
        extents: Sequence[Extent] | None = self._once(self._lex, text, language)
        return extents

    def parse(self, text: str, language: str) -> "SgNode | None":
        """The root node of `text`, errors and all, or None beyond the limits."""
        if self.survey(text, language) is None:
            return None
        from ast_grep_py import SgRoot

        with self._lock:
            if (text, language) not in self._trees:
                self._trees[text, language] = SgRoot(text, language).root()
                self._kept_chars += len(text)
                while self._kept_chars > _KEPT_CHARS and len(self._trees) > 1:
                    (oldest, _), _ = self._trees.popitem(last=False)
                    self._kept_chars -= len(oldest)
            return self._trees[text, language]

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Starts a worker ahead of need. The last of the reviews that overlap releases it all."""
        with self._lock:
            self._users += 1
        try:
            self._parsers.warm_up()
            yield
        finally:
            with self._lock:
                self._users -= 1
                is_last = not self._users
            if is_last:
                self.release()

    def release(self) -> None:
        """Forgets every text and ends the idle workers. The next call starts afresh."""
        self._parsers.release()
        self._lexers.release()
        with self._lock:
            self._answers.clear()
            self._trees.clear()
            self._kept_chars = 0

    def _once(self, ask: Callable[[str, str], bytes | None], text: str, language: str) -> Any:
        if len(text) > MAX_PROSE_CHARS or language not in LANGUAGES:
            return None
        # By digest, so that the texts themselves can be freed.
        key = ask.__name__, hashlib.sha256(text.encode()).digest(), language
        with self._lock:
            is_known, answer = key in self._answers, self._answers.get(key)
        if not is_known:
            answer = ask(text, language)
            with self._lock:
                self._answers[key] = answer
        return marshal.loads(answer) if answer else None

    def _survey(self, text: str, language: str) -> bytes | None:
        if not LANGUAGES[language].has_grammar:
            return None
        row = _row_of(language) | ({} if _fits(text) else {"functions": "", "classes": ""})
        # Ordinary source needs a twentieth of this.
        return self._parsers.ask(text, language, row, seconds=0.1 + 5e-6 * len(text))

    def _lex(self, text: str, language: str) -> bytes | None:
        lexicon = LANGUAGES[language].lexicon
        if lexicon is None:
            return None
        # The first second is for loading the lexer.
        return self._lexers.ask(text, lexicon._asdict(), seconds=1 + 15e-6 * len(text))


@cache
def _row_of(language: str) -> dict[str, Any]:
    return LANGUAGES[language]._replace(lexicon=None)._asdict()


def _fits(text: str) -> bool:
    start = 0
    while len(text) - start > MAX_LINE_CHARS:
        start = text.rfind("\n", start, start + MAX_LINE_CHARS + 1) + 1
        if not start:
            return False
    return len(text) <= MAX_CHARS


_parser = _Parser()
survey, parse = _parser.survey, _parser.parse
parsed_prose, lexed_prose = _parser.parsed_prose, _parser.lexed_prose
parsing = _parser.parsing
atexit.register(_parser.release)

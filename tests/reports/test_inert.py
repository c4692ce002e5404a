"""Text from a diff, a path or a model stays text, in every format."""

import io
import json
import re
import unicodedata
from html.parser import HTMLParser

import cmarkgfm
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from quorum.reports import escape
from quorum.reports.annotations import annotations
from quorum.reports.formats import render
from quorum.reports.markdown import summary
from quorum.reports.terminal import view
from quorum.review.finding import Dismissal, Edit, FoldedClaim, Patch, TraceStep, Vote
from quorum.review.result import Coverage, Flag, Resolved
from tests.reports.results import by_comment, finding, gap, result

MARKUP = [
    *"`|\\[]()<>*_~#!&$@:-+=.\"' \t\n\r\0a1",
    *("```", "~~~", "\n\n", "\n    ", "\n> ", "\n- ", "1. ", "---", "|-|", "[^1]", "[x]: /y"),
    *("::", "::error::", "\n ::stop-commands::x", "##", "##[group]", "##vso[task.complete]"),
    *("[a](https://evil.example)", "![a](//evil.example/x.png)", "<https://evil.example>"),
    *("http://", "https://evil.example", "www.", "evil.com", "a@evil.com", "mailto:", "ftp://a"),
    *("@octocat", "@org/team", "#12", "GH-12", "org/repo#12", "deadbeef", ":tada:", "$x$"),
    *("<img src=x>", "</details>", "<!--", "<script>", "&#64;", "&commat;", "&lt;"),
    *("\x1b[2J", "\x1b]8;;https://evil.example\x07", "\x9b", "\x85", "\x7f", "\xa0", "\u2003"),
    *("\u202e", "\u2066", "\u200b", "\u2028", "\ufe0f", "\U000e0041", "\udcff"),
    *("[bold red]", "[/]", "[link=https://evil.example]", "{0}", "é", "漢"),
]
hostile = st.lists(st.sampled_from(MARKUP) | st.characters(), max_size=12).map("".join)
many = settings(max_examples=300, deadline=None, derandomize=True)
some = settings(many, max_examples=40)

RENDERERS = [
    MarkdownIt("gfm-like", {"linkify": False}).render,
    # The parser that GitHub uses, which also links bare addresses.
    lambda text: cmarkgfm.github_flavored_markdown_to_html(
        text, options=cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
    ),
]
# What GitHub turns into a link, a picture or math after parsing, anywhere but in code.
LINKED_LATER = re.compile(r"@\w|#\d|GH-\d|:\w+:|\$|://|\b[0-9a-f]{7,40}\b")


class Page(HTMLParser):
    """The tags of rendered Markdown other than `code`, all its text, and the text outside code."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.prose, self._in_code = [], "", "", False
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self._in_code = tag == "code"
        self.prose += " "
        self.tags += [tag] * (tag != "code")

    def handle_endtag(self, tag):
        self._in_code = False
        self.tags += [f"/{tag}"] * (tag != "code")

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data
        self.prose += "" if self._in_code else data


def assert_inert_in_a_log(text):
    assert not re.search(r"##(vso)?\[", text)
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    for char in set(text) - {"\n", "\t"}:
        assert unicodedata.category(char) not in ("Cc", "Cs", "Zl", "Zp")
        assert unicodedata.bidirectional(char)[:2] not in ("LR", "RL", "PD", "FS")
        assert char not in "\u200b\ufe0f\U000e0041"


def result_full_of(text):
    named = {"file": f"{text}.py", "profile": text}
    fields = dict.fromkeys(("source", "category", "summary", "fix", "evidence"), text) | named
    fields["votes"] = [Vote(lens=text, provider=text, keep=True, explanation=text)]
    fields["trace"] = [TraceStep(file=text, line=1, note=text, code=text)] * 2
    fields["folded"] = [FoldedClaim(source=text, line=1, category=text, summary=text)]
    edit = Edit(file=text, line=1, end_line=1, replacement=text)
    patch = Patch(edits=[edit], diff=f"-{text}\n {text}\n ```\n{text}\n+ ````\n")
    ended = Resolved(id=text, line=1, category=text, summary=text, reason="gone", **named)
    by = Dismissal(by=text, reason=text)
    return result(
        resolved=[ended],
        min_severity={text: "low", "other": "high"},
        kept=[finding(1, **fields, patch=patch), finding(2, **fields, removed=True, no_patch=text)],
        discarded=[finding(3, **fields)],
        dismissed=[finding(4, **fields, dismissal=by)],
        incomplete=[gap(detail=text, **named)],
        accepted=by,
        flags=[Flag(kind=text, file=text, detail=text)],
        coverage=[Coverage(file=text, status="skipped", reason=text)],
        providers={text: {"protocol": text, "model": text}},
        config_commit=text,
    )


def letters(text):
    return re.sub(r"[\s`]", "", text)


@many
@given(hostile)
def test_plain_text(text):
    assert_inert_in_a_log(escape.plain(text))
    assert escape.plain(escape.plain(text)) == escape.plain(text)


@pytest.mark.parametrize(
    "text", ["std::string at http://[::1]:80", "one\n\ttwo ## three", "Ávila/漢.py 🙂", r"C:\x"]
)
def test_an_ordinary_message_is_unchanged(text):
    assert escape.plain(text) == text


def test_what_cannot_be_seen_is_spelled_out():
    assert escape.plain("a\u202eb\x1b[0m\rc\r\n") == "a\\u202eb\\x1b[0m\\rc\n"


@many
@given(hostile)
@example("`a`@b")
@example("#` `1")
@example("`" * 100 + "@a")
def test_markdown_shows_the_same_characters_and_nothing_else(text):
    written = escape.markdown(text)
    assert_inert_in_a_log(written)
    for to_html in RENDERERS:
        page = Page(to_html(written))
        assert page.tags in ([], ["p", "/p"])
        assert letters(page.text) == letters(escape.line(text))
        assert not LINKED_LATER.search(page.prose)


@many
@given(hostile)
def test_a_table_cell_holds_its_text(text):
    cells = [escape.cell(write(text)) for write in (escape.markdown, escape.code)]
    for to_html in RENDERERS:
        page = Page(to_html(f"| a | b | c |\n|-|-|-|\n| {' | '.join(cells)} | end |"))
        assert letters(page.text) == f"abc{letters(escape.line(text)) * 2}end"


def test_a_models_code_spans_stay_code():
    assert escape.markdown("Call `run(a, b)` in app.py, not *this*.") == (
        r"Call `run(a, b)` in `app.py`, not \*this\*."
    )


@some
@given(hostile.map("x{}x".format) | hostile.map("{0}x{0}".format))
@example(":x")
def test_a_summary_has_the_same_structure_whatever_it_quotes(text):
    def written(text):
        return summary(by_comment(result_full_of(text), text), limit_bytes=10**6, notes=[text])

    assert_inert_in_a_log(written(text))
    for to_html in RENDERERS:
        page = Page(to_html(written(text)))
        assert page.tags == Page(to_html(written("harmless"))).tags
        assert not LINKED_LATER.search(page.prose)


@some
@given(hostile)
def test_every_format_is_inert_in_a_log(text):
    saved = result_full_of(text)
    for name in ("json", "text", "markdown", "sarif", "gitlab", "sast", "patch"):
        assert_inert_in_a_log(render(saved, name))
    for annotation in annotations(by_comment(saved, text)):
        assert_inert_in_a_log(f"{annotation.title}\n{annotation.message}")
    assert json.loads(render(saved, "json"))["kept"][0]["summary"] == text


@some
@given(hostile, st.integers(30, 100))
@example("word ::error::x " * 20 + "[/] [link=https://evil.example]a[/link]", 40)
def test_the_terminal_view_adds_only_colours(text, width):
    screen = io.StringIO()
    Console(file=screen, force_terminal=True, width=width).print(view(result_full_of(text)))
    assert_inert_in_a_log(re.sub(r"\x1b\[[\d;]*m", "", screen.getvalue()))


def test_rich_markup_is_shown_as_typed():
    screen = io.StringIO()
    Console(file=screen, width=200).print(view(result_full_of("[red]:tada:[/red]")))
    assert "🎉" not in screen.getvalue()
    assert screen.getvalue().count(":tada:") == screen.getvalue().count("[red]:tada:") > 20


@many
@given(st.text(), st.integers(0, 40))
def test_cut_counts_bytes(text, limit):
    short = escape.cut(text, limit)
    assert len(short.encode()) <= limit
    assert text.startswith(short.removesuffix("…"))
    assert (short == text) == (len(text.encode()) <= limit)

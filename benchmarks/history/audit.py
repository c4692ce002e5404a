"""Checks from git's blobs and the model's side, with none of Quorum's code, what was read."""

import codecs
import re
from collections import Counter, defaultdict

_STAND_IN = re.compile(r"\[masked(?: \w{8})?\]|\[left out: [^\]]*\]")
_ESCAPE = re.compile(r"<U\+([0-9A-F]{4,5})>")
_OUTLINE = re.compile(r'(?i)[mlhvcsqtaez\d\s,.+-]*(?="|$)')
_BASE64_LINE = re.compile(r"""\s*"?[A-Za-z0-9+/]+=*(\\n)?["',);\s]*""")


def audit(project, base, head, coverage, shown):
    """How many new lines the reviewed files have, and `path:line` for each that no finder saw."""
    reviewed = {row.file: row.reason or "" for row in coverage if row.status == "reviewed"}
    differences = project.differences(base, head)
    # Of a file that is mostly not text, Quorum says that it reads only a part.
    checked = [
        each
        for each in differences
        if each.new and each.path in reviewed and "only the text" not in reviewed[each.path]
    ]
    deleted = {each.old for each in differences if each.old and not each.new}
    blobs = {blob for each in checked for blob in (each.old, each.new) if blob}
    contents = project.contents(blobs | deleted)
    # Any deleted file may be where an added one was renamed from.
    moved = Counter(line for blob in deleted for line in _lines(contents[blob]))
    texts = defaultdict(list)
    for row in shown:
        if row.sign != "-":
            texts[row.path, row.number].append(row.text)

    total, unseen = 0, []
    for path, old, new, is_link in checked:
        before = Counter(_lines(contents[old])) if old else moved
        has_payloads = "left out" in reviewed[path]
        occurrences, not_shown = Counter(), Counter()
        content = b"[symlink to %s]" % contents[new] if is_link else contents[new]
        for number, line in enumerate(_lines(content), 1):
            if not line.strip() or (has_payloads and _BASE64_LINE.fullmatch(line)):
                continue
            occurrences[line] += 1
            total += occurrences[line] > before[line]
            rest = _after_outline(line) if has_payloads and path.endswith(".svg") else line
            seen = texts.get((path, number))
            if rest and not (_is_covered(line, seen) or _is_covered(rest, seen)):
                # Which of several equal lines is the new one is for the diff to choose.
                not_shown[line] += 1
                if not_shown[line] > before[line]:
                    unseen.append(f"{path}:{number}")
    return total, unseen


def _lines(data):
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "backslashreplace")
    return [line.removesuffix("\r") for line in text.split("\n")]


def _after_outline(line):
    """Without the end of a drawing's coordinates that began on an earlier line."""
    outline = _OUTLINE.match(line)
    return line[outline.end() :] if outline else line


def _is_covered(line, texts):
    """A long line arrives in overlapping pieces."""
    if not texts or line in texts:
        return bool(texts)
    pieces = [_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) for text in texts]
    pieces = [piece.removesuffix("\r") for piece in pieces]
    reached = 0
    for start, end in sorted(span for piece in pieces for span in _spans(piece, line)):
        if start <= reached:
            reached = max(reached, end)
    return reached >= len(line.rstrip())


def _spans(piece, line):
    """Where `piece` fits in `line`, if a mask or a payload's name stands for any text."""
    first, *others = _STAND_IN.split(piece)
    start = line.find(first)
    while piece and start >= 0:
        end = start + len(first)
        for part in others:
            found = line.find(part, end) if part else len(line)
            if part is others[-1] and line.endswith(part):
                found = len(line) - len(part)
            if found < 0:
                return
            end = found + len(part)
        yield start, end
        start = line.find(first, start + 1) if first else -1

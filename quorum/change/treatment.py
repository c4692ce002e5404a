"""The one answer to: is this file read as code, read as prose, summarised, skipped or a gap?"""

import re

from quorum.change.content import (
    holds_commands,
    holds_server_page,
    is_mostly_text,
    printable_share,
    repels_shells,
    runs_of_text,
    whole_text,
    without_junk,
)
from quorum.change.filetypes import (
    FORMATS,
    Format,
    format_named,
    has_source_name,
    holds_secrets,
    is_document,
    is_dotenv,
    languages,
)
from quorum.change.lockfiles import has_lockfile_name
from quorum.change.model import (
    EXECUTABLE_MODE,
    READABLE,
    Content,
    Entry,
    FileChange,
    Strength,
    Treatment,
)
from quorum.change.payloads import without_payloads
from quorum.languages.table import language_of

SAMPLE_BYTES = 1 << 20
LFS_HEADER = "version https://git-lfs.github.com/spec/v1"

_LFS_FIELDS = rb"\r?\noid sha256:[0-9a-f]{64}\r?\nsize \d{1,20}\r?\n?"
_LARGEST_READ_IN_FULL = 64 << 10
_FIRST_LINE_CHARS = 256
_PLAIN_DATA = (".txt", ".csv", ".tsv", ".log")
# No TypeScript starts so.
_MPEG_STREAM = rb"G@[\0\x11].{185}G"


def classify(path: str, mode: str | None, sample: bytes) -> Content:
    """What a regular file holds, judged by its first `SAMPLE_BYTES`."""
    if not has_source_name(path):
        if re.fullmatch(re.escape(LFS_HEADER).encode() + _LFS_FIELDS, sample):
            return "lfs"
        if known := format_of(path, sample):
            is_script_too = known.kind != "executable" and _could_run(mode, sample)
            return "mixed" if is_script_too else known.kind
    return "text" if is_mostly_text(sample) else "mixed"


def format_of(path: str, sample: bytes) -> Format | None:
    """The binary format that a file is in: name and signature agree, or no script starts so."""
    named = format_named(path)
    if named and sample:
        # Images often have the extension of another kind of image.
        alike = [each for each in FORMATS if each.kind == named.kind != "binary"]
        found = next((each for each in (named, *alike) if each.match(sample)), None)
        # Real images can open with pages of metadata, so only a whole file proves a disguise.
        if found and (printable_share(sample) < 0.9 or len(sample) >= SAMPLE_BYTES):
            return found
    if not repels_shells(sample) or holds_server_page(sample):
        return None
    return next((each for each in FORMATS if _is_unmistakably(each, sample)), None)


def text_of(path: str, mode: str | None, content: Content, data: bytes) -> str:
    """What is reviewed of a readable file."""
    if content == "text":
        text = whole_text(data)
    elif _is_read_in_full(path, mode, data):
        text = without_junk(data)
    else:
        could_run = _is_script(path, mode, data) or not repels_shells(data)
        text = runs_of_text(data, short_lines=could_run)
    text += "\n" if text.endswith("\r") else ""
    # One character is much quicker to look for than two.
    if "\r" in text and "\r\n" in text and not depends_on_line_ends(path, text):
        text = text.replace("\r\n", "\n")
    return without_payloads(text, path)


def depends_on_line_ends(path: str, text: str) -> bool:
    """To a shell, a CR undoes the backslash before it, and is part of a here-document's end."""
    written_in = languages(path, text[:_FIRST_LINE_CHARS].partition("\n")[0])
    return bool(written_in & {"shell", "makefile"} and re.search(r"\\\r?\n|<<", text))


def source_text(path: str, data: bytes) -> str | None:
    """What a look-up may show of a file, or None if it is neither text nor a script."""
    content = classify(path, None, data[:SAMPLE_BYTES])
    is_source = content == "text" or (content == "mixed" and _is_script(path, None, data))
    return text_of(path, None, content, data) if is_source else None


def treat(path: str, mode: str | None, content: Content, first_line: str) -> Treatment:
    """A name alone takes no script out of code review."""
    if content not in READABLE:
        return Treatment(content)
    first_line = first_line.removeprefix("\ufeff")
    if content == "text" and mode != EXECUTABLE_MODE and not first_line.startswith("#!"):
        if has_lockfile_name(path):
            return Treatment(content, Strength.SUMMARISED, languages(path, ""))
        if is_document(path):
            return Treatment(content, Strength.PROSE)
    return Treatment(content, Strength.CODE, languages(path, first_line))


def is_stronger(new: Treatment, old: Treatment) -> bool:
    """Whether lines that were reviewed under `old` have yet to be reviewed under `new`."""
    if new.strength != old.strength:
        # What has a lockfile's name is read as code if it turns out to be none.
        return new.strength > old.strength or new.strength == Strength.SUMMARISED
    return new.languages != old.languages  # One language's comment or string is another's code.


def needs_whole_review(file: FileChange) -> bool:
    """Whether the hunks are not enough, since the file has moved to a stronger treatment."""
    if not (file.before and file.after):
        return False
    # Moving a file of secrets must not reveal it, and need not if no line was ever set apart.
    was_all_code = file.before.strength == Strength.CODE and not language_of(file.old_path)
    if was_all_code and holds_secrets(file.old_path):
        return False
    return is_stronger(file.after, file.before)


def is_prose(file: FileChange) -> bool:
    """Code that is being renamed to a document is still reviewed as code."""
    strengths = {each.strength for each in (file.before, file.after) if each}
    return strengths == {Strength.PROSE}


def has_comments_set_apart(file: FileChange) -> bool:
    """Not if a shell runs it whatever its name says: another language's string may be code."""
    language = language_of(file.path)
    is_misnamed = file.after and "shell" in file.after.languages and language != "bash"
    return bool(language) and not is_misnamed


def may_be_stronger(alias: Entry) -> bool:
    """Whether a file's name behind a link could change its treatment, whatever it holds."""
    if is_dotenv(alias.path) and is_dotenv(alias.target):
        return False
    names = {path.rpartition("/")[2] for path in (alias.path, alias.target)}
    return len(names) > 1 or is_document(alias.path) != is_document(alias.target)


def _is_read_in_full(path: str, mode: str | None, data: bytes) -> bool:
    """Source always is. Large data is not, even if it is executable or has a name like source."""
    if len(data) <= _LARGEST_READ_IN_FULL:
        return _is_script(path, mode, data)
    is_video = path.lower().endswith((".ts", ".mts")) and re.match(_MPEG_STREAM, data, re.DOTALL)
    is_data = is_video or path.lower().endswith(_PLAIN_DATA)
    return data.startswith(b"#!") or (has_source_name(path) and not is_data)


def _is_script(path: str, mode: str | None, data: bytes) -> bool:
    if has_source_name(path) or data.startswith(b"#!"):
        return True
    sample = data[:SAMPLE_BYTES]
    return mode == EXECUTABLE_MODE and not repels_shells(sample) and not format_of(path, sample)


def _could_run(mode: str | None, sample: bytes) -> bool:
    """Whether an image or an archive also holds code. Many are executable by accident."""
    is_run_by_shell = mode == EXECUTABLE_MODE and not repels_shells(sample)
    return holds_server_page(sample) or (is_run_by_shell and holds_commands(sample))


def _is_unmistakably(candidate: Format, sample: bytes) -> bool:
    """A signature of letters, or one behind bytes of any value, could also open a program."""
    found = not candidate.signature.startswith(b".") and candidate.match(sample)
    # Media are listed only beside other changes, so under an unknown name they are not trusted.
    return bool(found and printable_share(found[0]) < 1 and candidate.kind != "media")

"""A change's diffs as a forge lists them, and each forge's rules for a comment on them."""

import re
from functools import cache

_SHAS = ("base_sha", "start_sha", "head_sha")
_LARGEST_PATCH_BYTES = 200 * 1024


@cache
def diffs(repo, old, new):
    """Each file's paths and patch, with renames."""
    fields = repo.git_bytes("diff", "-M", "-z", "--name-status", old, new).decode().split("\0")
    files = []
    while fields[0]:
        count = 2 if fields.pop(0).startswith("R") else 1
        paths = [fields.pop(0) for _ in range(count)]
        patch = repo.git_bytes("--literal-pathspecs", "diff", "-M", old, new, "--", *paths)
        hunks = re.search(r"^@@.*", patch.decode(errors="replace"), re.MULTILINE | re.DOTALL)
        files.append(
            {"old_path": paths[0], "new_path": paths[-1], "diff": hunks[0] if hunks else ""}
        )
    return files


def listed(file):
    too_large = len(file["diff"].encode()) > _LARGEST_PATCH_BYTES
    return file | {"too_large": too_large, "diff": "" if too_large else file["diff"]}


def numbered(patch):
    """The old and the new number of each line, with None on a side that lacks it."""
    for line in patch.split("\n"):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = map(int, header.groups())
        elif line[:1] in ("+", "-", " "):
            yield None if line[0] == "+" else old, None if line[0] == "-" else new
            old, new = old + (line[0] != "+"), new + (line[0] != "-")


def position_problem(repo, versions, position):
    """On GitLab. `versions` holds the `diff_refs` of each push."""
    if {name: position.get(name) for name in _SHAS} not in versions:
        return "position does not name a version of this merge request"
    if position.get("position_type") not in ("text", "file"):
        return "position[position_type] does not have a valid value"
    paths = position.get("old_path"), position.get("new_path")
    files = diffs(repo, position["base_sha"], position["head_sha"])
    file = next((each for each in files if (each["old_path"], each["new_path"]) == paths), None)
    if file is None:
        return "position[old_path] and position[new_path] must name a file of the diff"
    lines = position.get("old_line"), position.get("new_line")
    allowed = (
        numbered(listed(file)["diff"]) if position["position_type"] == "text" else [(None, None)]
    )
    return None if lines in allowed else 'Note {:line_code=>["must be a valid line code"]}'


def review_comment_problems(files, comment):
    """On GitHub."""
    if not 0 < len(comment.get("body", "")) <= 65_536:
        yield "body is blank or too long"
    file = next((each for each in files if each["new_path"] == comment["path"]), None)
    if file is None:
        yield "path is not part of the diff"
        return
    last = comment["line"]
    if comment.get("start_line", 0) >= last:
        yield "start_line must precede the end line"
    if comment["side"] != "RIGHT" or ("start_line" in comment) != ("start_side" in comment):
        yield "a suggestion needs the right side, at both ends"
    hunks = re.split(r"(?m)^(?=@@)", listed(file)["diff"])
    ends = {comment.get("start_line", last), last}
    if not any(ends <= {new for _, new in numbered(hunk)} for hunk in hunks):
        yield "the lines must be part of one hunk of the diff"


def traced(repo, position, head):
    """GitLab's position after a push. If its line was changed, it stays and is outdated."""
    files = diffs(repo, position["head_sha"], head)
    file = next((each for each in files if each["old_path"] == position["new_path"]), None)
    moved = position | {"head_sha": head} | ({"new_path": file["new_path"]} if file else {})
    line = position.get("new_line")
    if file is None or line is None:
        return moved
    pairs = list(numbered(file["diff"]))
    if (line, None) in pairs:
        return position
    shifts = [new - old for old, new in pairs if old and new and old <= line]
    return moved | {"new_line": line + (shifts[-1] if shifts else 0)}

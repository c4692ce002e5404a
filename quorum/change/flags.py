"""What a person should look at because of where a file is, or what kind of file it is."""

import re
from collections.abc import Iterator

from quorum.change.filetypes import format_named
from quorum.change.model import LINK_MODES, ChangeFlag, FileChange
from quorum.change.treatment import LFS_HEADER

EXECUTABLE_FLAG = "executable"

_WORKFLOW = re.compile(
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)/|\.(?:circleci|buildkite|woodpecker)/"
    r"|\.gitlab/ci/|\.azure-pipelines/"
    r"|(?:.*/)?(?:Jenkinsfile[^/]*|[^/]*\.(?:jenkinsfile|gitlab-ci\.ya?ml)"
    r"|(?:action|\.?azure-pipelines[^/]*|bitbucket-pipelines|buildkite|cloudbuild|\.?appveyor"
    r"|\.woodpecker|\.drone|\.travis|\.cirrus)\.ya?ml)$",
    re.DOTALL,
)


def is_workflow(path: str) -> bool:
    return bool(_WORKFLOW.match(path))


def flags_of(file: FileChange) -> Iterator[ChangeFlag]:
    if is_workflow(file.path) or is_workflow(file.old_path):
        detail = "A CI workflow changed. It can change or switch off this review."
        yield ChangeFlag("workflow-changed", file.path, detail)
    if _is_executable(file):
        detail = "Compiled code or a code archive, which no model can read. Check where it is from."
        yield ChangeFlag(EXECUTABLE_FLAG, file.path, detail)
    elif file.content == "mixed" and file.after:
        detail = "Mostly not text, and not just an image or an archive. Only its text was read."
        yield ChangeFlag("unreadable", file.path, detail)
    if file.content != "text":
        return
    if link := LINK_MODES.get(file.new_mode):
        yield ChangeFlag("type-changed", file.path, f"The file became a {link}. Check its target.")
    if any(line.text == LFS_HEADER and line.new == 1 and line.kind != "-" for line in file.lines()):
        detail = "The file starts like a Git LFS pointer. No model read what it points to."
        yield ChangeFlag("lfs-pointer", file.path, detail, 1)


def _is_executable(file: FileChange) -> bool:
    """Its name counts where the bytes are of no known format, or are kept elsewhere."""
    content, named = file.after and file.after.content, format_named(file.path)
    is_so_named = named is not None and named.kind == "executable"
    return content == "executable" or (is_so_named and content in ("mixed", "binary", "lfs"))

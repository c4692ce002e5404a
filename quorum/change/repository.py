"""A git repository, read through plumbing commands only."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from quorum.change.git import Git, GitExitError
from quorum.errors import GitError, UsageError

_OWN_CONFIG = """\
[core]
looseCompression = 0
[safe]
directory = *
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
"""


@dataclass(frozen=True)
class Repository:
    git: Git
    directory: Path
    """Where the objects and the list of shallow commits are: `.git`, as a rule."""
    _obtained: dict[str, int] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def is_partial(self) -> bool:
        """Whether a filtered clone or fetch left objects out."""
        return any((self.directory / "objects" / "pack").glob("*.promisor"))

    def shallow_commits(self) -> set[str]:
        """The commits whose parents were not fetched."""
        listing = self.directory / "shallow"
        return set(listing.read_text().split()) if listing.exists() else set()

    def resolve(self, rev: str) -> str | None:
        """The id of the commit that `rev` names, if the repository holds it."""
        if "\n" in rev or "\0" in rev:
            return None
        # On standard input, a name can never be taken for an option.
        answer = self.git.text("cat-file", "--batch-check", stdin=os.fsencode(rev) + b"^{commit}\n")
        return None if answer.endswith((" missing", " ambiguous")) else answer.split()[0]

    def sizes(self, blobs: Collection[str]) -> dict[str, int]:
        """The size of each of the objects that is present."""
        if not blobs:
            return {}
        query = "--batch-check=%(objectname) %(objectsize)"
        words = self.git.text("cat-file", query, "--buffer", stdin=as_lines(blobs)).split()
        rows = zip(words[::2], words[1::2], strict=True)
        return {blob: int(size) for blob, size in rows if size != "missing"}

    def obtain(self, blobs: Collection[str]) -> dict[str, int]:
        """Makes sure that the blobs can be read, and returns their sizes."""
        sizes = self.try_to_obtain(blobs)
        if not sizes.keys() >= set(blobs):
            raise GitError(
                "The repository lacks the content of some files. Fetch it, or clone again"
                " without --filter."
            )
        return sizes

    def try_to_obtain(self, blobs: Collection[str]) -> dict[str, int]:
        """Fetches the blobs that are missing, and returns the sizes of those now present."""
        sizes = self._obtained
        sizes |= self.sizes([blob for blob in blobs if blob not in sizes])
        if missing := sorted({blob for blob in blobs if blob not in sizes}):
            self.fetch_objects(missing)
            sizes |= self.sizes(missing)
        return {blob: sizes[blob] for blob in blobs if blob in sizes}

    def fetch_objects(self, objects: Collection[str]) -> None:
        """Fetches the objects in one batch, in a repository that has somewhere to get them."""

    def contents(self, blobs: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Each blob with its bytes, from one process and one at a time."""
        if not blobs:
            return
        query = "--batch=%(objectname) %(objectsize)"
        with self.git.stream("cat-file", query, "--buffer", stdin=as_lines(blobs)) as output:
            for header in output:
                blob, size = header.decode().split()
                if not size.isdigit():
                    raise GitError(f"The object {blob} is damaged. Clone the repository again.")
                yield blob, output.read(int(size) + 1)[:-1]

    def borrow(self, lender: "Repository") -> None:
        """Reads the lender's objects in place, without its config, hooks, refs or attributes."""
        alternates = self.directory / "objects" / "info" / "alternates"
        alternates.write_bytes(os.fsencode(lender.directory / "objects") + b"\n")


def find_repository(git: Git) -> Repository:
    """The repository that holds the directory of `git`, whoever owns it."""
    locate = ("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    try:
        try:
            found = git.text(*locate)
        except GitExitError:
            # Another user's config may name commands, which git would run only to fetch.
            git = git.with_settings({"safe.directory": "*"}).with_variables(GIT_ALLOW_PROTOCOL="")
            found = git.text(*locate)
    except GitExitError as error:
        raise UsageError(
            f"{git.directory} is not in a git repository that can be read ({error.complaint})."
            " Run quorum inside one, or give it a diff."
        ) from None
    if found.startswith("--"):
        raise GitError("This git is too old. Install version 2.38 or newer.")
    own, common = found.split("\n")
    # From inside the git directory, no command is limited to the subdirectory that we started in.
    return Repository(Git(Path(own), {**git.variables, "GIT_DIR": own}, git.settings), Path(common))


@contextmanager
def temporary_repository(git: Git, object_format: str) -> Iterator[Repository]:
    """An empty bare repository that neither the user's config nor any attribute reaches."""
    with tempfile.TemporaryDirectory(prefix="quorum-") as name:
        directory = Path(name).resolve()
        # A file, because git clears the settings in its environment to read a remote on this disk.
        config = directory / "own-config"
        config.write_text(_OWN_CONFIG)
        own = Git(directory, git.variables).with_variables(
            GIT_DIR=str(directory), GIT_CONFIG_GLOBAL=str(config), GIT_ALLOW_PROTOCOL=""
        )
        own.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        (directory / "info").mkdir()
        (directory / "info" / "attributes").write_text(
            "* diff -text -eol -filter -ident -working-tree-encoding\n"
        )
        yield Repository(own, directory)


@contextmanager
def flat_trees(
    lender: Repository, object_format: str, listings: Sequence[Mapping[int, str | bytes]]
) -> Iterator[tuple[Git, list[str]]]:
    """Trees of files named by number, and a git that can read them.

    This hands one git process any set of files, with no path for an attribute to match. Each is
    the id of one of the lender's blobs, or its own bytes.
    """
    contents = {
        each for listing in listings for each in listing.values() if isinstance(each, bytes)
    }
    with temporary_repository(lender.git, object_format) as scratch:
        ids = write_blobs(scratch.git, list(contents))

        def id_of(blob: str | bytes) -> str:
            return ids[blob] if isinstance(blob, bytes) else blob

        entries = "".join(
            "".join(f"100644 blob {id_of(each)}\t{name}\n" for name, each in listing.items()) + "\n"
            for listing in listings
        )
        trees = scratch.git.text("mktree", "--missing", "--batch", stdin=entries.encode()).split()
        # Only now: writing an object that the lender has would touch the lender's copy.
        scratch.borrow(lender)
        yield scratch.git, trees


def write_blobs(git: Git, contents: Sequence[bytes]) -> dict[bytes, str]:
    """The id of each."""
    if not contents:
        return {}
    commands = (b"blob\nmark :1\ndata %d\n%s\nget-mark :1\n" % (len(c), c) for c in contents)
    git = git.with_settings({"pack.compression": "0", "fastimport.unpackLimit": "0"})
    ids = git.text("fast-import", "--quiet", "--depth=0", stdin=b"".join(commands))
    return dict(zip(contents, ids.split(), strict=True))


def object_format_of(object_id: str) -> str:
    return "sha256" if len(object_id) == 64 else "sha1"


def as_lines(items: Collection[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()

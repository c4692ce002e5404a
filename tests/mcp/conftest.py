import pytest

from tests.support.samples import FLAW, SAFE


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def project(repo, model):
    """A repository of safe code, and a finder that knows the flaw when it sees it."""
    repo.commit({"app/users.py": SAFE})
    model.finds(FLAW)
    return repo

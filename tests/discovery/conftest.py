import os

import pytest

pytest.register_assert_rewrite("scratch", "serving")

from scratch import Scratch  # noqa: E402
from standin import StandIn  # noqa: E402

# A developer's own settings must not make LangChain report these runs to anyone.
for variable in [name for name in os.environ if name.startswith(("LANGCHAIN_", "LANGSMITH_"))]:
    del os.environ[variable]


@pytest.fixture
def user(tmp_path):
    with Scratch(tmp_path) as scratch:
        yield scratch


@pytest.fixture(scope="module")
def shared_user(tmp_path_factory):
    with Scratch(tmp_path_factory.mktemp("shared")) as scratch:
        yield scratch


@pytest.fixture
def site():
    with StandIn() as standin:
        yield standin


@pytest.fixture
def other_site():
    with StandIn() as standin:
        yield standin

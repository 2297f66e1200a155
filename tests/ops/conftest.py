from tests.remote.conftest import commands  # noqa: F401

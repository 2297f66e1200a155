from tests.match.conftest import mapped

__all__ = ["mapped"]

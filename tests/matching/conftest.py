from tests.fakes.fixtures import fake_vendors

__all__ = ["fake_vendors"]

from tests.support.commands import merge_train  # noqa: F401

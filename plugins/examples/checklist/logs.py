"""A guest has no stderr, so an exception's message would be lost."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from wit_world.imports import host


@contextmanager
def log_exceptions() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Formatting a whole traceback would open source files, which a guest cannot do.
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        host.log(f"{frame.f_code.co_filename.rpartition('/')[2]}:{line}: {error!r}")
        raise

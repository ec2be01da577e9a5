"""What `pando plugin build` starts a guest from: the author's class, with its exceptions logged.

A guest has no stderr, so an exception's message would be lost.
"""

import traceback
from collections.abc import Callable
from typing import Any

import app
from wit_world.imports import host

FOLDER = app.__file__.rpartition("/")[0] + "/"


def logged(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except BaseException as error:
            # Formatting a whole traceback would open source files, which a guest cannot do.
            places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
            own = [f"{file.removeprefix(FOLDER)}:{line}: " for file, line in places if file.startswith(FOLDER)]
            host.log(f"{''.join(own[-1:])}{error!r}")
            raise

    return call


class WitWorld(app.WitWorld):
    def __init__(self) -> None:
        logged(super().__init__)()
        for name in ("describe", "apply", "check", "read_file", "evaluate"):
            if hasattr(self, name):
                setattr(self, name, logged(getattr(self, name)))

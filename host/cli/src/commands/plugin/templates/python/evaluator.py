# Import everything at the top: once built, a guest can open no file.
import re

import wit_world
from wit_world.imports import host
from wit_world.imports.evaluating import Turn, Verdict

CLAIM = re.compile(r"(?i)\b(?:done|completed?|finished|fixed|implemented|pass(?:es|ed|ing)?)\b")
DOUBT = re.compile(r"(?i)\b(?:not|cannot|unable|but|still|yet|next|will|remain\w*)\b|\wn\Wt\b")


class WitWorld(wit_world.WitWorld):
    def describe(self) -> host.Manifest:
        manifest = host.Manifest("my-plugin")
        manifest.set_description("Completes a goal when the reply says so and the whole test suite agrees")
        return manifest

    def evaluate(self, turn: Turn) -> Verdict | None:
        """None leaves the verdict to the next evaluator, and in the end to Pando's own."""
        if not CLAIM.search(turn.response()) or DOUBT.search(turn.response()):
            return None
        checks = [check for check in turn.checks() if not check.superseded()]
        for check in checks:
            if check.passed() is False:
                return running(f"Make `{check.command()}` pass.")
            if check.stale():
                return running(f"Run `{check.command()}` again.")
        proved = any(check.kind() == "test" and check.passed() and not check.selection() for check in checks)
        if not proved or not turn.changed_files() or turn.changed_tests():
            return None
        verdict = Verdict.completed()
        verdict.set_progress("The tests pass")
        return verdict


def running(next_step: str) -> Verdict:
    verdict = Verdict.running()
    verdict.set_next_step(next_step)
    return verdict

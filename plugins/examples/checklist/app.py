"""Keeps a goal such as "Work through TODO.md" running until every box in that file is ticked."""

import re

import wit_world
from wit_world.imports import host
from wit_world.imports.evaluating import Turn, Verdict

MARKDOWN_FILE = re.compile(r"[\w./-]+\.md\b", re.IGNORECASE)
ASKS_FOR_WORK = re.compile(r"\b(?:tick|check off|work through|complete|finish|implement|do)\b", re.IGNORECASE)
NAMES_A_LIST = re.compile(r"\b(?:checklist|to-?do|tick|check off)\b", re.IGNORECASE)
CODE_BLOCK = re.compile(r"^ *(```|~~~).*?^ *\1", re.MULTILINE | re.DOTALL)
BOX = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) +\[([ xX])\] +(.*)", re.MULTILINE)


class WitWorld(wit_world.WitWorld):
    def describe(self) -> host.Manifest:
        manifest = host.Manifest("checklist")
        manifest.set_description("Needs a Markdown checklist to be ticked")
        return manifest

    def evaluate(self, turn: Turn) -> Verdict | None:
        objective = turn.objective()
        named = MARKDOWN_FILE.search(objective)
        if not named or not ASKS_FOR_WORK.search(objective):
            return None
        name = named[0].removeprefix("./")
        path = next((path for path in turn.changed_files() if f"/{path}".endswith(f"/{name}")), name)
        # Only changed files can be read, so without its text no box has been ticked.
        text = turn.file(path)
        if text is None:
            return running(f"Do the items in {name}, and tick each.") if NAMES_A_LIST.search(objective) else None
        boxes = BOX.findall(CODE_BLOCK.sub("", text))
        if not boxes:
            return None
        left = [item for mark, item in boxes if mark == " "]
        verdict = running(f"Do this item of {name}, and tick it: {left[0]}") if left else by_the_checks(turn, path)
        verdict.set_progress(f"{len(boxes) - len(left)} of {len(boxes)} items are ticked")
        return verdict


def by_the_checks(turn: Turn, checklist: str) -> Verdict:
    """Ticks are the model's word, so the checks must agree. Ticking a box does not outdate them."""
    last_edit = max((change.step() for change in turn.changes() if change.path() != checklist), default=0)
    for check in (check for check in turn.checks() if not check.superseded()):
        if check.passed() is False:
            return running(f"Make `{check.command()}` pass.")
        if check.stale() and check.step() < last_edit:
            return running(f"Run `{check.command()}` again.")
    if turn.changed_files() == [checklist] and not turn.commands():
        return running("The boxes are ticked, but nothing else has happened. Do the work.")
    return Verdict.completed()


def running(next_step: str) -> Verdict:
    verdict = Verdict.running()
    verdict.set_next_step(next_step)
    return verdict

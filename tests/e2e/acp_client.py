"""Drives `pando acp` with the official client. The model's steps are in clients.rs."""

import asyncio
import os
import sys
from typing import Any

from acp import PROTOCOL_VERSION, RequestPermissionResponse, spawn_agent_process
from acp.schema import AllowedOutcome, PermissionOption, TextContentBlock


class Editor:
    def __init__(self) -> None:
        self.updates: list[Any] = []
        self.asked: list[Any] = []
        self.is_sleeping = asyncio.Event()

    async def session_update(self, update: Any, **_: Any) -> None:
        self.updates.append(update)
        if update.session_update == "tool_call" and update.title == "sleep 600":
            self.is_sleeping.set()

    async def request_permission(
        self, tool_call: Any, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        self.asked.append(tool_call)
        once = next(option for option in options if option.kind == "allow_once")
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=once.option_id))

    def of_kind(self, kind: str) -> list[Any]:
        return [update for update in self.updates if update.session_update == kind]

    def statuses(self) -> list[str]:
        return [update.field_meta["pando:goal"]["status"] for update in self.of_kind("session_info_update")]


async def drive(pando: str) -> None:
    editor, cwd = Editor(), os.getcwd()
    async with spawn_agent_process(editor, pando, "acp", env=os.environ) as (agent, _):
        await agent.initialize(protocol_version=PROTOCOL_VERSION)
        session = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id

        async def prompt(text: str) -> str:
            block = TextContentBlock(type="text", text=text)
            return (await agent.prompt(session_id=session, prompt=[block])).stop_reason

        assert await prompt("/goal Fix the failing tests") == "end_turn"
        assert editor.statuses() == ["running", "completed"], editor.statuses()
        commands = {command.name for command in editor.of_kind("available_commands_update")[0].available_commands}
        assert {"goal", "goal-status", "goal-cancel"} <= commands
        assert any(call.content[0].type == "diff" for call in editor.of_kind("tool_call_update"))

        second = asyncio.create_task(prompt("/goal Wait for ever"))
        await editor.is_sleeping.wait()
        await agent.cancel(session_id=session)
        assert await second == "cancelled"
        assert editor.statuses()[-1] == "cancelled"

        assert await prompt("Take a note") == "end_turn"
        assert [call.content[0].new_text for call in editor.asked] == ["Hi\n"]

        editor.updates.clear()
        await agent.load_session(cwd=cwd, session_id=session, mcp_servers=[])
        assert editor.statuses() == ["completed", "cancelled"]
        assert editor.of_kind("agent_message_chunk")[-1].content.text == "Noted."


asyncio.run(asyncio.wait_for(drive(sys.argv[1]), timeout=120))

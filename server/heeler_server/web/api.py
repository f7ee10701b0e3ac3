"""The REST routes. Names travel in the query, since one may hold a slash or be `..`."""

import asyncio
import base64
import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Request, Response

from heeler.types.floor import FloorView
from heeler_server.bank.people import MAX_PEOPLE
from heeler_server.bank.store import BankStore
from heeler_server.bank.summary import PersonSummary
from heeler_server.fleet.fleet import Fleet
from heeler_server.fleet.naming import Names
from heeler_server.fleet.views import CommandView, RobotView
from heeler_server.trust.credentials import Trust
from heeler_server.web.login import Logins
from heeler_server.web.schema import (
    CommandRequest,
    JoinString,
    Key,
    Login,
    Overlay,
    Snapshot,
    Still,
    Timeline,
)

FRAME_WAIT_S = 2.0

RobotName = Annotated[str, Query(description="The robot's name.")]
PersonName = Annotated[str, Query(description="The person's name.")]


def login_routes(logins: Logins) -> APIRouter:
    router = APIRouter(tags=["login"])

    @router.post("/login")
    async def log_in(login: Login) -> Key:
        """Swap the token of a login link for a key that lasts 30 days. Scripts use a bearer token instead."""
        if (key := logins.log_in(login.token)) is None:
            raise HTTPException(401, "That link is incomplete or out of date.")
        return Key(key=key)

    @router.post("/logout", status_code=204)
    def log_out(request: Request) -> None:
        """End the key that this request carries. Other logins and the token stay."""
        logins.log_out(request)

    return router


def fleet_routes(fleet: Fleet, names: Names, trust: Trust) -> APIRouter:
    """These are all `async`, which keeps them on the fleet's event loop."""
    router = APIRouter(tags=["fleet"])

    @router.get("/fleet")
    async def get_fleet() -> Snapshot:
        """The server and every enrolled robot. The WebSocket `/api/live` sends this four times a second."""
        return Snapshot.of(fleet)

    @router.get("/robot")
    async def get_robot(name: RobotName) -> RobotView:
        """One robot, with what became of its latest commands."""
        return fleet.robot(name)

    @router.get("/robot/timeline")
    async def get_timeline(name: RobotName, seconds: Annotated[float, Query(gt=0, le=300)] = 60) -> Timeline:
        """Confidence, feedback and outages as the robot saw them. An outage is filled in when it ends."""
        return Timeline(clock_s=fleet.clock(), moments=fleet.timeline(name, seconds))

    @router.get("/robot/floor")
    async def get_floor(name: RobotName) -> FloorView | None:
        """The person, their trail, obstacles and the plan, in metres ahead of the robot and to its left."""
        return fleet.find(name).floor

    @router.get("/robot/frame")
    async def get_frame(name: RobotName, after: int | None = None) -> Still:
        """The newest frame with what belongs on it. If that is frame `after`, waits up to 2 s for another."""
        if (picture := fleet.picture(name)) and picture.offer.frame_index == after:
            with suppress(TimeoutError):
                await asyncio.wait_for(fleet.next_picture(name, picture), FRAME_WAIT_S)
        if (picture := fleet.picture(name)) is None:
            raise HTTPException(404, f"The server has no frame of {name!r}.")
        overlay = Overlay.of(picture, fleet.robot(name).picture_age_s or 0)
        return Still(overlay=overlay, jpeg=base64.b64encode(picture.offer.jpeg).decode())

    @router.post("/robot/commands", status_code=202)
    async def send_command(name: RobotName, body: CommandRequest) -> CommandView:
        """Pending until the robot confirms it. A stop waits for the link; any other command goes stale."""
        return await names.command(name, body.request(), body.same_person)

    @router.post("/join-string")
    async def issue_join_string() -> JoinString:
        """What a new robot needs to enrol."""
        return JoinString(join=str(trust.join()))

    return router


def bank_routes(store: BankStore, names: Names) -> APIRouter:
    """Each of these waits for the disk in a thread."""
    router = APIRouter(tags=["bank"])

    @router.get("/people")
    def list_people(
        search: str = "", limit: Annotated[int | None, Query(ge=1, le=MAX_PEOPLE)] = None
    ) -> list[PersonSummary]:
        """Everyone whose name holds `search`. `limit` keeps the most recently learned."""
        return store.people(search, limit)

    @router.get(
        "/person/export",
        response_class=Response,
        responses={200: {"content": {"application/octet-stream": {}}}},
    )
    def export_person(name: PersonName) -> Response:
        """The person as a file for `heeler bank import`."""
        file_name = quote(re.sub(r"[^\w -]", "_", name))
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{file_name}.bank"}
        return Response(store.export(name), media_type="application/octet-stream", headers=headers)

    @router.delete("/person", status_code=204)
    async def forget_person(name: PersonName) -> None:
        """Erase the person from the server now, and from each robot when it next connects."""
        await names.forget(name)

    return router

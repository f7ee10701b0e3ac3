"""The bank over gRPC. The server's interceptor has checked the robot's credential."""

import asyncio
import math
from collections.abc import Callable
from typing import Any, TypeVar

import grpc

from heeler.errors import HeelerError
from heeler.types.names import check_name
from heeler_protos.v1 import bank_pb2_grpc
from heeler_protos.v1.bank_pb2 import BankCheck, BankFetch, BankIndex, BankPieces
from heeler_server.bank.store import BankStore

MAX_LISTED = 256
"""Keys or revisions in one request."""

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class BankService(bank_pb2_grpc.BankServicer):
    """The gRPC service from which robots keep their copies of the bank up to date."""

    def __init__(self, store: BankStore) -> None:
        self._store = store

    async def Check(self, request: BankCheck, context: Any) -> BankIndex:
        try:
            request.person = request.person and check_name(request.person)
        except HeelerError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        if not 0 <= request.followed_for_s < math.inf:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "followed_for_s must be 0 or more.")
        listed = len(request.person_keys) + len(request.other_keys)
        return await _answer(self._store.check, request, listed, context)

    async def Fetch(self, request: BankFetch, context: Any) -> BankPieces:
        return await _answer(self._store.fetch, request, len(request.revisions), context)


def add_bank_service(server: grpc.aio.Server, store: BankStore) -> None:
    bank_pb2_grpc.add_BankServicer_to_server(BankService(store), server)


async def _answer(method: Callable[[Request], Reply], request: Request, listed: int, context: Any) -> Reply:
    if listed > MAX_LISTED:
        await context.abort(
            grpc.StatusCode.INVALID_ARGUMENT, f"A request may list {MAX_LISTED} items at most."
        )
    try:
        return await asyncio.to_thread(method, request)
    except HeelerError as error:
        await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        raise

"""Runs the slow requests of one kind in turn, and drops those that nobody waits for any more."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.requests import Request
from starlette.responses import Response


class Queue:
    """Runs requests on `workers` threads of its own."""

    def __init__(self, name: str, workers: int) -> None:
        self.pool, self._turns = ThreadPoolExecutor(workers, name), asyncio.Semaphore(workers)

    async def run(self, request: Request, work: Callable[[], Any]) -> Any:
        async with self._turns:
            if await request.is_disconnected():
                return Response(status_code=499)
            return await asyncio.wrap_future(self.pool.submit(work))

    def close(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)

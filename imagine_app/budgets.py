"""Limits on what one client, and all clients together, may hold of the server's memory, disk and time."""

import asyncio
import ipaddress
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass

from annotation.accounts.permissions import Permission, Person
from annotation.errors import ThrottledError


@dataclass(frozen=True)
class Client:
    """Whom a budget is charged to: a signed-in person, or else a network address."""

    key: int | str
    signed_in: bool = False
    is_admin: bool = False

    @classmethod
    def of(cls, person: Person | None, address: str) -> Client:
        if person:
            return cls(person.id, True, Permission.MANAGE.allows(person))
        with suppress(ValueError):  # one IPv6 subscriber has a whole /64 network
            found = ipaddress.IPv6Address(address)
            return cls(str(found.ipv4_mapped or ipaddress.IPv6Network((int(found), 64), strict=False)))
        return cls(address)


class Budget:
    """`each` for one client. Visitors together get `total`, and so do signed-in people, so visitors cannot use theirs up."""

    def __init__(self, each: int, total: int, own_refusal: str) -> None:
        self.each, self.total, self._own_refusal = each, total, own_refusal
        self._held: Counter[Client] = Counter()
        self._lock = threading.RLock()

    def held_by_group(self, client: Client) -> int:
        with self._lock:
            return sum(amount for other, amount in self._held.items() if other.signed_in == client.signed_in)

    def check(self, client: Client, amount: int = 1) -> None:
        if self._held[client] + amount > self.each:
            raise ThrottledError(self._own_refusal)
        if self.held_by_group(client) + amount > self.total:
            raise ThrottledError("The server is busy with other people's work. Try again in a few minutes.")

    def take(self, client: Client, amount: int = 1) -> None:
        with self._lock:
            self.check(client, amount)
            self._held[client] += amount

    def release(self, client: Client, amount: int = 1) -> None:
        with self._lock:
            self._held -= Counter({client: amount})

    @contextmanager
    def holding(self, client: Client, amount: int) -> Iterator[None]:
        self.take(client, amount)
        try:
            yield
        finally:
            self.release(client, amount)


class WorkQueue:
    """Runs tasks in order of arrival, `workers` at a time. Visitors and signed-in people have workers of their own."""

    def __init__(self, workers: int, each: int, total: int) -> None:
        self.budget = Budget(each, total, "Your earlier requests are still running. Try again when they have finished.")
        self._workers = workers
        self._pools = {signed_in: ThreadPoolExecutor(workers) for signed_in in (False, True)}

    def is_busy(self, client: Client) -> bool:
        return self.budget.held_by_group(client) >= self._workers

    async def run[T](self, client: Client, task: Callable[[], T]) -> T:
        self.budget.take(client)
        future = self._pools[client.signed_in].submit(copy_context().run, task)
        future.add_done_callback(lambda _: self.budget.release(client))  # a running task outlives a cancelled request
        return await asyncio.wrap_future(future)

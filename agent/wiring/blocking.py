"""Async methods for programs that are not async."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
SIGNAL_SECONDS = 0.1


def run_to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """On a loop in a thread of its own, since a notebook's thread has one running. Ctrl-C cancels the work."""
    started: Future[Callable[[], object]] = Future()
    ended: Future[T] = Future()

    async def main() -> T:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
        started.set_result(lambda: loop.call_soon_threadsafe(task.cancel))
        return await task

    def run() -> None:
        try:
            ended.set_result(asyncio.run(main()))
        except BaseException as error:
            ended.set_exception(error)

    try:
        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
        _wait_for(ended)
    except KeyboardInterrupt:
        cancel = started.result()
        with suppress(RuntimeError):  # the work has just ended, and its loop is closed
            cancel()
        _wait_for(ended)  # so that what has finished is recorded
        raise
    return ended.result()


def _wait_for(ended: Future[T]) -> None:
    """In slices: a Ctrl-C that reaches another thread, or comes just as a wait begins, does not end that wait."""
    while not ended.done():
        wait([ended], SIGNAL_SECONDS)


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_to_the_end(method(*args, **kwargs))

    call.__name__ = f"{method.__name__}_sync"
    return call

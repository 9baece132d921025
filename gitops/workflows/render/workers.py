"""Does independent work ahead of time, in forked processes.

A worker hands back only what succeeds. The caller does the rest itself, so that every error is
raised where and as it would be without workers, and a worker that dies costs only time.
"""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import NoReturn, TypeVar, cast

_R = TypeVar("_R")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def attempt(work: Callable[[str], _R], names: Sequence[str], processes: int) -> dict[str, _R]:
    """The results of `work`, for those names where it gave one. No process outlives the call.

    `concurrent.futures` would not do: after a kill -9 its workers wait for ever, and they have
    inherited the lock on the repository. These end at their next result, which nobody reads.
    """
    workers: list[BaseProcess] = []
    readers: list[Connection] = []
    try:
        # The machine may be out of processes or descriptors.
        with _signals_held(), suppress(OSError):
            for first in range(processes):
                workers.append(_start(work, names[first::processes], readers))
        return dict(_received(readers))
    finally:
        for worker in workers:
            worker.terminate()
        for reader in readers:
            reader.close()
        for worker in workers:
            worker.join()


@contextmanager
def _signals_held() -> Iterator[None]:
    """Until the caller knows each worker, and each worker has its own handler."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(
    work: Callable[[str], object], names: Sequence[str], readers: list[Connection]
) -> BaseProcess:
    forking = multiprocessing.get_context("fork")
    reader, writer = forking.Pipe(duplex=False)
    readers.append(reader)
    with writer:
        worker = forking.Process(target=_serve, args=(work, names, writer, readers))
        worker.start()
    return worker


def _received(readers: list[Connection]) -> Iterator[tuple[str, _R]]:
    unfinished = set(readers)
    while unfinished:
        for reader in cast("list[Connection]", wait(unfinished)):
            try:
                yield reader.recv()
            except (EOFError, OSError):
                unfinished.remove(reader)


def _stop(_number: int, _frame: object) -> NoReturn:
    """Unwinds, so that temporary folders go. A second signal must not cut that short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise SystemExit


def _serve(
    work: Callable[[str], object],
    names: Sequence[str],
    writer: Connection,
    others: list[Connection],
) -> None:
    for reader in others:
        reader.close()
    for number in _STOP_SIGNALS:
        # Under nohup, a hang-up stops nothing.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    for name in names:
        try:
            result = work(name)
        except Exception:
            continue
        try:
            writer.send((name, result))
        except OSError:
            break
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)

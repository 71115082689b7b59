"""Exit codes: 1 is for data that failed, so whatever else goes wrong must end in 2."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import click

from outlier_checks.errors import DataError, OutlierChecksError
from outlier_checks.text import printable

DATA_FAILED = 1
COULD_NOT_RUN = 2
INTERRUPTED = 130
_TERMINATION_SIGNALS = [
    number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")
]


class Guarded(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        received_signals = _raise_on_termination(ctx)
        try:
            try:
                return super().invoke(ctx)
            except Exception:
                # An extension module turns an interrupt during its import into another error.
                if received_signals and not isinstance(sys.exception(), OutlierChecksError):
                    raise KeyboardInterrupt from None
                raise
        except click.ClickException, click.exceptions.Exit:
            raise
        except OutlierChecksError as error:
            _stop(DATA_FAILED if isinstance(error, DataError) else COULD_NOT_RUN, *error.args)
        except KeyboardInterrupt:
            _stop(INTERRUPTED, "interrupted")
        except MemoryError:
            _stop(COULD_NOT_RUN, "out of memory; for a table this large, use --engine dask")
        except OSError as error:
            _stop(COULD_NOT_RUN, str(error))
        except Exception as error:
            if os.environ.get("OUTLIER_CHECKS_DEBUG"):
                raise
            _stop(
                COULD_NOT_RUN,
                f"a fault in outlier-checks, {type(error).__name__}: {error}; "
                "set OUTLIER_CHECKS_DEBUG=1 for the traceback",
            )


def _raise_on_termination(ctx: click.Context) -> list[int]:
    """Turn termination signals into `KeyboardInterrupt`, so that temporary files are deleted.

    Return a list to which each signal is appended when it arrives.
    """
    received_signals: list[int] = []

    def interrupt(number: int, frame: object) -> NoReturn:
        received_signals.append(number)
        raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        for number in _TERMINATION_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP.
                previous_handler = signal.signal(number, interrupt)
                ctx.call_on_close(partial(signal.signal, number, previous_handler))
    return received_signals


def print_after_commit(lines: Iterable[str]) -> None:
    """Print what was written. A closed pipe does not change the exit code: the files exist."""
    with suppress(OSError):
        for line in lines:
            click.echo(printable(line))


def discard_unwritten_output() -> None:
    """Close a standard stream that cannot be flushed, which would give exit code 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None:
                stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def _stop(code: int, *messages: str) -> NoReturn:
    with suppress(OSError):  # After SIGHUP there is no terminal.
        for message in messages:
            click.echo(f"error: {printable(message)}", err=True)
    raise click.exceptions.Exit(code)

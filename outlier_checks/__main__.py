"""The entry point. It imports nothing slow before it handles SIGINT."""

import os
import signal


def run_command() -> None:
    # Until a command starts there is nothing to clean up, and an exception would be a traceback.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    from outlier_checks.cli.main import start

    start()


if __name__ == "__main__":
    run_command()

"""python -m tests.benchmarks [SUITE] [WORD]: run a suite, or only its jobs that contain WORD."""

import os
import platform
import sys
from importlib import import_module
from importlib.metadata import version

SUITES = [
    "targets",
    "wide",
    "scale",
    "files",
    "history",
    "databases",
    "spark",
    "cluster",
    "accuracy",
]

if __name__ == "__main__":
    suite, word = (*sys.argv[1:], *["targets", ""][len(sys.argv) - 1 :])
    if suite not in SUITES:
        sys.exit(f"choose a suite from {', '.join(SUITES)}")
    libraries = ", ".join(
        f"{n} {version(n)}" for n in ("numpy", "pandas", "pandera", "scikit-learn")
    )
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}\n")
    import_module(f"tests.benchmarks.{suite}").main(word)

"""Where the archive `fringekit-bench` starts."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 - a cluster's own Python may be older.
    sys.exit("error: fringekit-bench needs Python 3.10 or later as python3")

from bench.cli import main

sys.exit(main())

"""The `fencil` command, whose executable lies beside the library."""

import os
import signal
import sys
from typing import NoReturn

from fencil import _core


def main() -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(_core.__file__), "fencil"), ["fencil", *sys.argv[1:]])


if __name__ == "__main__":
    main()

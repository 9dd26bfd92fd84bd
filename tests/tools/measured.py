"""Usage: measured.py COMMAND... Runs it, and leaves what it has used in usage-PID.json."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

# An MPI may hand its rank a descriptor.
status = subprocess.call(sys.argv[1:], close_fds=False)
# These counts include the children that have ended.
io = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
peak = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
usage = {"peak": peak, "read": int(io["rchar"]), "written": int(io["wchar"])}
Path(f"usage-{os.getpid()}.json").write_text(json.dumps(usage))
sys.exit(status)

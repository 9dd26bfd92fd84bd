"""A thread that the host's MPI does not allow is refused."""

import subprocess
import sys
from pathlib import Path

import pytest
from command import FENCIL, IS_SANITIZED, on_ranks

HOST = """
import ctypes, sys, threading
mpi, fencil = ctypes.CDLL("libmpi.so.40"), ctypes.CDLL(sys.argv[1])
fencil.fencil_last_error.restype = ctypes.c_char_p
mpi.MPI_Init_thread(None, None, int(sys.argv[2]), ctypes.byref(ctypes.c_int()))
def create():
    world, runtime = 0, ctypes.c_void_p()
    failed = fencil.fencil_runtime_create_mpi(world, None, ctypes.byref(runtime))
    print(fencil.fencil_last_error().decode() if failed else "created")
create()
thread = threading.Thread(target=create)
thread.start()
thread.join()
mpi.MPI_Finalize()
"""


@pytest.mark.skipif(IS_SANITIZED, reason="Python cannot load a sanitized library")
@pytest.mark.parametrize(
    "level, outcome", [(1, "error: this thread may not use MPI"), (2, "created")]
)
def test_the_thread_level_is_kept(level, outcome):
    library = Path(FENCIL).parent.parent / "lib" / "libfencil.so"
    words = [*on_ranks(1), sys.executable, "-c", HOST, library, level]
    said = subprocess.check_output(list(map(str, words)), text=True, timeout=120)
    assert said.splitlines()[:2] == ["created", outcome]

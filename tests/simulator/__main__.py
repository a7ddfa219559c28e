"""Runs a script or module on the simulator: python tests/simulator [--memory MIB] (SCRIPT | -m MODULE) [ARGUMENT...]

With --memory, each device has that size and CuPy's pools are on, as on a real card. Without it they are off, so that
every array has exact bounds. The last line counts launches and faults, and a fault makes the exit status 70.
"""

import os
import runpy
import sys
import traceback
from pathlib import Path


def run(arguments):
    """Returns the program's exit status."""
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    sys.path.insert(0, os.getcwd() if is_module else str(Path(sys.argv[0]).resolve().parent))
    try:
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            sys.stderr.write(f"{stop.code}\n")
            return 1
        return int(stop.code or 0)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def main(arguments):
    if not arguments or arguments[0] in ("-h", "--help"):
        sys.exit(__doc__)
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from simulator import hooks, log, memory

    hooks.install()
    if arguments[0] == "--memory":
        memory.capacity, arguments = int(arguments[1]) << 20, arguments[2:]
        hooks.use_pools(True)
    status = run(arguments)
    sys.stdout.flush()
    sys.stderr.write(
        f"simulator: {log.launches.total()} launches, {sum(log.replays)} of them in {len(log.replays)} graph replays; "
        f"{len(log.faults)} faults; peak {memory.peak / 2**20:.1f} MiB\n"
    )
    sys.stderr.flush()
    # CuPy's destructors would call into the simulator after the interpreter has shut down.
    os._exit(status or (log.FAULT_STATUS if log.faults else 0))


if __name__ == "__main__":
    main(sys.argv[1:])

"""The entry point: exit codes, and errors as one line."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from outfold.cli.arguments import parse
from outfold.errors import OutfoldError, hide_passwords, system_message
from outfold.servers.tuning import tune_interpreter


def main(arguments: list[str] | None = None) -> int:
    try:
        values = parse(arguments)
        from outfold.cli import commands

        commands.run(values.pop("command"), values)
    except KeyboardInterrupt:
        print("\nInterrupted. Finished fits are kept: run the command again to resume.", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("OUTFOLD_DEBUG"):
            traceback.print_exc()
        if isinstance(error, OutfoldError):
            message = str(error)
        elif isinstance(error, OSError):
            message = system_message(error)
        else:
            message = f"{type(error).__name__}: {error}. Set OUTFOLD_DEBUG=1 for the traceback."
        print(f"outfold: {' '.join(hide_passwords(message).split())}", file=sys.stderr)
        return error.exit_code if isinstance(error, OutfoldError) else 1
    return 0


def run() -> NoReturn:
    tune_interpreter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(BrokenPipeError):
            stream.flush()
    # Everything is written by now. A normal exit would wait for interrupted fits, and unload modules slowly.
    os._exit(code)

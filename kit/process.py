"""Runs a command until a deadline, with its output in a file."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

POLL_SECONDS = 0.05

interrupted = threading.Event()  # ends all processes, as their deadlines would

# Ends a process group when its own input ends, which it does even if the kit is killed.
GUARD = "read -r _; kill -s TERM -- -$0 && sleep 2 && kill -s KILL -- -$0"


class Process:
    """In a process group of its own, so that its children end with it."""

    def __init__(self, command: list[str], log: Path, deadline: float, environment: Mapping[str, str] = {}) -> None:
        self.deadline, self.was_stopped = deadline, False
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as output:
            self.child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **environment},
                start_new_session=True,
            )
        self.guard = subprocess.Popen(
            ["sh", "-c", GUARD, str(self.child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def is_running(self) -> bool:
        """Waits a moment first. Stops it if its time is up."""
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(POLL_SECONDS)
        if self.child.returncode is None and (time.monotonic() >= self.deadline or interrupted.is_set()):
            self.stop()
        if self.child.returncode is not None and self.guard.returncode is None:
            self.guard.communicate()
        return self.child.returncode is None

    def wait(self) -> int | None:
        """Its exit status, or None if it had to be stopped."""
        while self.is_running():
            pass
        return None if self.was_stopped else self.child.returncode

    def stop(self) -> None:
        """Asks first, since Ninja must end its compilers, which are in other groups."""
        self.was_stopped = True
        for request in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self.child.pid, request)
                self.child.wait(2)
        if self.child.returncode is None:  # it hangs in the driver
            self.child.returncode = -signal.SIGKILL

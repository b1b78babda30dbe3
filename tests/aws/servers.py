"""Emulators on loopback, for the checks and benchmarks that run outside pytest."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def start_local_server(build_command: Callable[[int], tuple[Sequence[str | Path], dict[str, str]]]) -> Iterator[str]:
    """Start a server and yield its URL once it listens.

    `build_command` returns the command and environment for a port.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command, variables = build_command(port)
    with subprocess.Popen(
        command, env=os.environ | variables, stdout=subprocess.DEVNULL, start_new_session=True
    ) as server:
        try:
            while not _is_port_open(port):
                if server.poll() is not None:
                    raise RuntimeError(f"{command[0]} ended with status {server.returncode}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGTERM)


def _is_port_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

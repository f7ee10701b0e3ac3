"""A network namespace that has only loopback, with multicast, for tests whose libraries look for peers."""

import ctypes
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

CLONE_NEWNET = 0x40000000


def unavailable(reason):
    """Skips the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _call(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        unavailable(f"needs a network namespace ({os.strerror(ctypes.get_errno())}), which root can make")


@contextmanager
def _returning():
    with Path("/proc/thread-self/ns/net").open() as outside:
        yield
        _call("setns", outside.fileno(), CLONE_NEWNET)


@cache
def _namespace():
    with _returning():
        _call("unshare", CLONE_NEWNET)
        subprocess.run(["ip", "link", "set", "lo", "up", "multicast", "on"], check=True)
        subprocess.run(["ip", "route", "add", "224.0.0.0/4", "dev", "lo"], check=True)
        return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextmanager
def sealed_network():
    """Moves this thread, and the threads and processes that it starts, into the namespace."""
    if sys.platform != "linux":
        unavailable("needs Linux's network namespaces")
    namespace = _namespace()
    with _returning():
        _call("setns", namespace, CLONE_NEWNET)
        yield

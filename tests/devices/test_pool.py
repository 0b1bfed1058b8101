"""The pool keeps its children between calls, replaces one that fails, and leaves none behind."""

import os
import signal
import subprocess
import sys
import time

import pytest

from oracles.tools import tool
from softfloat import SoftfloatError
from softfloat.devices.isolation import Child
from softfloat.devices.pool import Pool


def test_a_child_is_kept_until_a_call_fails():
    with Pool(1, 120) as pool:
        first = pool.call("", os.getpid)
        assert pool.call("", os.getpid) == first != os.getpid()
        with pytest.raises(SoftfloatError, match=r"the driver crashed \(exit status 3\)"):
            pool.call("the driver", os._exit, 3)
        assert pool.call("", os.getpid) != first


def test_results_come_in_order_and_only_a_window_is_taken_ahead():
    items = iter(range(10))
    with Pool(2, 120) as pool:
        results = pool.map(lambda pool, n: pool.call("", abs, -n), items, window=3)
        assert (next(results), next(items)) == (0, 3)
        assert list(results) == [1, 2, 4, 5, 6, 7, 8, 9]


def test_closing_ends_a_busy_child_and_starts_no_other():
    with Pool(1, 600) as pool:
        child = pool.call("", os.getpid)
        pool.submit(Pool.call, "", time.sleep, 600)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    with pytest.raises(SoftfloatError, match="has stopped"):
        pool.call("", os.getpid)


def test_each_child_starts_afresh_in_the_present_folder_and_environment(tmp_path, monkeypatch):
    with Child(120) as child:
        child.call("", os.putenv, "LEFT_OVER", "1")
        child.call("", os.chdir, "/")
        server = child.call("", os.getppid)
    monkeypatch.chdir(tmp_path)
    with Child(120) as child:
        assert child.call("", os.getppid) == server
        assert child.call("", os.getcwd) == str(tmp_path)
        assert child.call("", subprocess.getoutput, "echo $LEFT_OVER") == ""
    monkeypatch.setenv("CHOSEN_LATER", "1")
    with Child(120) as child:
        assert child.call("", os.getenv, "CHOSEN_LATER") == "1"


def test_a_child_that_cannot_start_says_why(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "nonsense")
    with Child(120) as child, pytest.raises(SoftfloatError, match=r"(?s)status 1.*nonsense"):
        child.call("", os.getpid)


def test_a_server_that_was_killed_is_replaced(monkeypatch):
    monkeypatch.setenv("A_SERVER_OF_ITS_OWN", "1")
    with Child(120) as child:
        os.kill(server := child.call("", os.getppid), signal.SIGKILL)
    os.waitid(os.P_PID, server, os.WEXITED | os.WNOWAIT)
    with Child(120) as child:
        assert child.call("", os.getppid) != server


def test_a_fork_of_the_caller_leaves_its_children_alone():
    script = """
import os, sys
from softfloat.devices.isolation import Child
child = Child(120)
pid = child.call("", os.getpid)
if os.fork() == 0:
    sys.exit(Child(120).call("", abs, -7))
print(os.waitstatus_to_exitcode(os.wait()[1]), child.call("", os.getpid) == pid)
"""
    assert tool(sys.executable, "-c", script) == b"7 True\n"

"""Child processes whose output goes to files, and what /proc knows about them."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

# Only a hang should ever reach this.
PATIENCE = 90


def wait_until(condition, what, patience=PATIENCE):
    """Return the condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def status_of(pid):
    """The fields of /proc/PID/stat from the state on, or nothing once the process has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def is_alive(pid):
    return status_of(pid)[:1] not in ([], ["Z"], ["X"])


def cpu_seconds(pid):
    return sum(map(int, status_of(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def children_of(pid):
    everyone = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [other for other in everyone if status_of(other)[1:2] == [str(pid)]]


def descendants_of(pid):
    return [each for child in children_of(pid) for each in (child, *descendants_of(child))]


def wait_until_gone(pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"the end of {pids}")


@contextlib.contextmanager
def stopped(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: all(status_of(pid)[:1] == ["T"] for pid in pids), f"{pids} to stop")
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


class Process:
    def __init__(self, command, env, cwd, log_stem, stdout=None):
        self.command = [str(word) for word in command]
        self._out, self._err = log_stem.with_suffix(".out"), log_stem.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(
                self.command,
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=stdout or out,
                stderr=err,
                bufsize=0,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def out(self):
        return self._out.read_text(errors="replace")

    @property
    def err(self):
        return self._err.read_text(errors="replace")

    @property
    def status(self):
        return self.popen.poll()

    def __repr__(self):
        return f"$ {' '.join(self.command)}\n[status {self.status}]\n{self.out[-3000:]}{self.err[-8000:]}"

    def tell(self, text="\n"):
        self.popen.stdin.write(text.encode())

    def signal(self, number):
        self.popen.send_signal(number)

    def await_output(self, text):
        wait_until(lambda: self.status is not None or text in self.out, f"'{text}' from {self.command}")
        assert text in self.out
        return self

    def wait(self, patience=PATIENCE):
        wait_until(lambda: self.status is not None, f"the end of {self.command}", patience)
        return self

    def succeeds(self, patience=PATIENCE):
        assert self.wait(patience).status == 0
        return self

    def complaint(self):
        """The one line that the process has written to standard error."""
        lines = self.wait().err.splitlines()
        assert len(lines) == 1
        return lines[0]

    def end(self):
        self.popen.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(10)
        if self.status is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.popen.wait()
        for pipe in filter(None, (self.popen.stdin, self.popen.stdout)):
            pipe.close()

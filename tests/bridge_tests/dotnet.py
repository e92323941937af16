"""Builds and drives the C# test suites, each a folder of tests/dotnet."""

import functools
import queue
import re
import subprocess
import threading
import time
from pathlib import Path

from bridge import cli
from bridge.tooling import building, sdk

ROOT = Path(__file__).parents[2]
SUITES = ROOT / "tests/dotnet"
TIME_LIMIT = 240
EXIT_LIMIT = 5


def cases(suite, kind):
    """`Class.Method` for each method of the compiled suite that has the attribute `kind`."""
    result = run([*suite_command(suite), "--list", kind], ROOT)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@functools.cache
def command_for(*sources):
    found = sdk.ensure()
    return [found.executable, building.build_program(found, sources)]


def suite_command(suite):
    return command_for(*sorted(SUITES.glob("*.cs")), *sorted((SUITES / suite).glob("*.cs")))


def environment(**variables):
    """A variable set to None is removed."""
    merged = {**cli.program_environment(sdk.ensure()), **variables}
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(command, folder, time_limit=TIME_LIMIT, **variables):
    return subprocess.run(
        command,
        cwd=folder,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=time_limit,
        check=False,
    )


def run_isolated(suite, case, folder, **variables):
    result = run([*suite_command(suite), case], folder, **variables)
    ended = time.time()
    assert result.returncode == 0, result.stdout + result.stderr
    passed_at = int(re.findall(r"@@ passed (\d+)", result.stdout)[-1]) / 1000
    assert ended - passed_at < EXIT_LIMIT, "the process did not exit promptly"
    return result


class SharedProcess:
    """Runs cases one after another, and starts again after a crash or a hang."""

    def __init__(self, suite, folder, **variables):
        self.options = {
            "args": suite_command(suite),
            "cwd": folder,
            "env": environment(**variables),
        }
        self.process = None

    def check(self, case):
        if self.process is None or self.process.poll() is not None:
            self.start()
        print(case, file=self.process.stdin, flush=True)
        output = []
        deadline = time.monotonic() + TIME_LIMIT
        while not output or not output[-1].startswith("@@ "):
            try:
                output.append(self.lines.get(timeout=max(0, deadline - time.monotonic())))
            except queue.Empty:
                self.close()
                output.append("@@ timed out")
        assert output[-1].startswith("@@ passed"), "".join(output)

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = process = subprocess.Popen(**self.options, **pipes, encoding="utf-8")
        self.lines = lines = queue.Queue()

        def forward():
            with process.stdout:
                for line in process.stdout:
                    lines.put(line)
            lines.put(f"@@ crashed with code {process.wait()}")

        threading.Thread(target=forward, daemon=True).start()

    def close(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process.stdin.close()

"""The tutorial, followed word for word outside the checkout."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from bridge.tooling import sdk
from tests.bridge_tests import dotnet
from tests.platform_tests import projects
from tests.test_docs import TUTORIAL, blocks

SUBJECTS = {
    "cards": ["My card", "The new debit card", "Our credit card", "Zoë's card"],
    "payments": ["My transfer", "The salary payment", "Our wire to Spain", "The refund"],
}
TROUBLES = ["is gone", "never came", "was refused, twice", "looks wrong", "is blocked"]


def write_tickets(path):
    """As a spreadsheet in much of Europe saves it."""
    texts = [
        f"{subject} {trouble};{team}"
        for team, subjects in SUBJECTS.items()
        for subject, trouble in itertools.product(subjects, TROUBLES)
    ]
    rows = [f"{number};{text};" for number, text in enumerate(texts)]
    path.write_text("\n".join(["id;text;team;note", *rows]), "utf-8-sig")


@pytest.mark.slow
@pytest.mark.unix
def test_the_tutorial_ends_in_a_service_without_python(feed, tmp_path):
    new_trainer, train, new_service, publish, serve, ask = blocks(TUTORIAL, "sh")
    trainer, service = blocks(TUTORIAL, "csharp")
    folders = [sdk.ensure().root, Path(sys.executable).parent, os.defpath]
    machine = {**projects.isolated_in(tmp_path), "PATH": os.pathsep.join(map(str, folders))}

    def follow(commands):
        script = commands.replace("PATH/TO/dist", str(feed))
        return projects.succeed(["sh", "-ec", script], tmp_path, **machine)

    write_tickets(tmp_path / "tickets.csv")
    follow(new_trainer)
    (tmp_path / "Trainer/Program.cs").write_text(trainer, "utf-8")
    assert float(follow(train).split()[-1]) > 0.8
    follow(new_service)
    (tmp_path / "Service/Program.cs").write_text(service, "utf-8")
    follow(publish)

    script = serve.replace(":8501", ":0").replace("dotnet ", "exec dotnet ")
    with subprocess.Popen(
        [shutil.which("sh"), "-ec", script],
        cwd=tmp_path,
        env={"PATH": str(sdk.ensure().root), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        deadline = threading.Timer(dotnet.TIME_LIMIT, server.kill)
        deadline.start()
        try:
            greeting = next(line for line in server.stdout if "listening on" in line)
            answer = follow(ask.replace("8501", greeting.rpartition(":")[2].strip()))
        finally:
            deadline.cancel()
            server.kill()
    assert json.loads(answer)["name"] == "cards"

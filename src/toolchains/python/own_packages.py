"""Gives a new environment the project's own packages, whose `.dist-info` folders in the old one are the arguments."""

import os
import shutil
import sys
import sysconfig
from importlib.metadata import Distribution
from pathlib import Path


def carry_over(notes: Path) -> None:
    old_environment = notes.parents[3]
    for file in Distribution.at(notes).files or []:
        old, new = (
            notes.parent / file,
            Path(os.path.normpath(Path(sysconfig.get_path("purelib"), file))),
        )
        if new.exists() or not old.is_file():
            continue
        new.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(old, new)
        if (content := new.read_bytes()).startswith(b"#!"):
            new.write_bytes(
                content.replace(os.fsencode(old_environment), os.fsencode(sys.prefix))
            )


for argument in sys.argv[1:]:
    carry_over(Path(argument))

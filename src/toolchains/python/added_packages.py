"""Signs each package that an install has added, and removes a signed one that uv.lock has dropped.

The arguments are the signature, and the names of the packages that someone else has installed.
"""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path


def plain(name: str) -> str:
    return re.sub(r"[-_.]", "_", name).lower()


signature, *others = sys.argv[1:]
lock_file = Path("uv.lock").read_text(encoding="utf-8")
locked = {plain(it) for it in re.findall(r'^name = "(.+)"', lock_file, re.MULTILINE)}
dropped = []
for notes in Path(sysconfig.get_path("purelib")).glob("*.dist-info"):
    name = plain(notes.name.split("-")[0])
    installer = notes / "INSTALLER"
    if name in locked:
        if name not in others:
            installer.write_text(signature)
    elif installer.is_file() and installer.read_bytes() == signature.encode():
        dropped.append(name)
if dropped:
    command = ["uv", "pip", "uninstall", "--offline", "--python", sys.executable]
    sys.exit(subprocess.call(command + dropped))

"""Runs pytest on the real operators, or says what is missing: `python -m tests.lab.real [ARGS]`.

KMM's webhook cannot be told to listen on loopback alone. So the whole run gets a network
namespace, in which there is no other interface.
"""

import os
import shutil
import subprocess
import sys

from tests.lab.real import bundles

ISOLATED = ["unshare", "--map-root-user", "--net", "--mount"]
WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def missing():
    absent = [
        f"{name} is not on PATH" for name in ("unshare", "ip", "mount") if not shutil.which(name)
    ]
    if not absent:
        tried = subprocess.run([*ISOLATED, *WITH_LOOPBACK, "true"], capture_output=True, text=True)
        if tried.returncode:
            absent.append(f"this user cannot make Linux namespaces: {tried.stderr.strip()}")
    return bundles.missing() + absent


def main(arguments):
    if problems := missing():
        lines = "".join(f"  {problem}\n" for problem in problems)
        sys.exit(f"The real operators cannot run:\n{lines}docs/lab.md says what they need.")
    pytest = [sys.executable, "-m", "pytest", "--real-operators", *arguments]
    os.execvp(ISOLATED[0], [*ISOLATED, *WITH_LOOPBACK, *pytest])


if __name__ == "__main__":
    main(sys.argv[1:])

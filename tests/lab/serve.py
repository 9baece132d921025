"""Runs the lab on an overlay of one's own until it is stopped: `make lab OVERLAY=PATH`."""

import signal
import sys
from pathlib import Path

from tests.lab import faults, syncer
from tests.lab.api import ApiError
from tests.lab.control_plane import ControlPlane
from tests.lab.lab import Lab
from tests.lab.own_site import NoSiteError, site_for

HELP = """\
Type one of these. Ctrl-D stops the lab, and deletes all of it.
  sync              Build the overlay again, and apply it
  break FAULT NODE  Such as gpu-unhealthy or node-lost. `break` alone lists the faults
  mend              Undo the last fault"""


class Session:
    def __init__(self, lab, overlay):
        self.lab, self.overlay, self.mends = lab, overlay, []

    def sync(self):
        objects = syncer.build(self.overlay)
        self.lab.converge(objects)
        reboots = ", ".join(f"{node} {count}" for node, count in self.lab.reboots().items())
        return f"Applied {len(objects)} objects. Reboots so far: {reboots}."

    def answer(self, line):
        match line.split():
            case ["sync"]:
                return self.sync()
            case ["break", fault, node] if fault in faults.FAULTS and node in self.lab.machines:
                self.mends.append(faults.inject(self.lab, fault, node))
                return f"{node} has {fault}."
            case ["break", *_]:
                rows = (f"{fault} (made for {it.example})" for fault, it in faults.FAULTS.items())
                return "\n".join([*rows, f"Nodes: {', '.join(self.lab.machines)}"])
            case ["mend"]:
                if not self.mends:
                    return "Nothing is broken."
                self.mends.pop()()
                return "Mended."
        return HELP


def serve(overlay):
    site = site_for(syncer.build(overlay))
    print("Starting the lab", flush=True)
    with ControlPlane() as plane:
        session = Session(Lab(plane).start(site), overlay)
        print(session.sync(), f"export KUBECONFIG={plane.kubeconfig}", HELP, sep="\n", flush=True)
        with session.lab.running():
            for line in sys.stdin:
                try:
                    print(session.answer(line), flush=True)
                except (ApiError, ChildProcessError, LookupError, ValueError) as error:
                    # A build that fails, or a fault that was made for other objects.
                    print(f"That failed: {error}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: make lab OVERLAY=PATH")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        serve(Path(sys.argv[1]))
    except (ApiError, ChildProcessError, NoSiteError) as error:
        sys.exit(f"error: {str(error).strip()}")
    except KeyboardInterrupt:
        sys.exit(130)

"""Marks a model's run without and with the plug-in, for QEMU: `python -m models.guest MODEL LIBRARY FOLDER`.

The folder has inputs.npz, and receives apart.txt: how far apart the two runs' outputs are.
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from mobile.guest import mark

from models.measure import distance
from models.sessions import open_session


def marked_run(session: Any, inputs: dict[str, Any]) -> list[Any]:
    outputs: list[Any] = []
    mark(lambda: outputs.extend(session.run(None, inputs)))
    return outputs


def main(model: Path, library: Path, folder: Path) -> None:
    inputs = dict(np.load(folder / "inputs.npz"))
    alone, with_plugin = (marked_run(open_session(model, each), inputs) for each in (None, library))
    (folder / "apart.txt").write_text(f"{distance(with_plugin, alone):.1e}")
    os._exit(0)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

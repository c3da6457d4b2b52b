"""The command line's tests run the program that NORMKIT_COMMAND names, which may start with an emulator."""

import os
import shlex
import subprocess

import numpy as np
import pytest


class Normkit:
    """Runs the program in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.command = shlex.split(os.environ["NORMKIT_COMMAND"])

    def save(self, name, array):
        np.save(self.folder / name, array)
        return name

    def load(self, name):
        return np.load(self.folder / name)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def call(self, *arguments, **options):
        command = [*self.command, *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(command, cwd=self.folder, timeout=120, **options)

    def succeed(self, *arguments, **options):
        result = self.call(*arguments, **options)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout

    def arguments(self, layer, source, **options):
        """Keywords become options, and arrays become files."""
        words = ["run", layer, self.save("input.npy", source) if isinstance(source, np.ndarray) else source]
        for name, value in {"output": "output.npy", **options}.items():
            words.append("--" + name.replace("_", "-"))
            if value is not True:
                words.append(self.save(f"{name}.npy", value) if isinstance(value, np.ndarray) else value)
        return words

    def run(self, layer, source, **options):
        assert self.succeed(*self.arguments(layer, source, **options)) == b""
        return self.load(options.get("output", "output.npy"))

    def refuse(self, layer, source, preexec_fn=None, **options):
        """Checks that the call fails and changes no file. Returns the exit status and the message."""
        arguments = self.arguments(layer, source, **options)
        before = self.files()
        result = self.call(*arguments, preexec_fn=preexec_fn)
        assert result.returncode in (1, 2)
        assert self.files() == before
        return result.returncode, result.stderr.decode()


@pytest.fixture
def normkit(tmp_path):
    return Normkit(tmp_path)


@pytest.fixture
def random():
    generator = np.random.default_rng(1)
    return lambda *shape: generator.normal(0.5, 1, shape).astype(np.float32)

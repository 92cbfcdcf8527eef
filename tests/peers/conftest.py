"""What the tests of whole networks share."""

import json
import os
import shlex
import subprocess

import numpy as np
import pytest

TOLERANCE = 1e-4  # the norm of an item's error, over the norm of the peer's answer for it


@pytest.fixture
def tool(tmp_path):
    """Runs acl-run or acl-check in the test's folder, and returns its JSON."""

    def call(*words):
        done = subprocess.run([*words, "--json"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr or json.loads(done.stdout)["diagnostics"]
        return json.loads(done.stdout)

    return call


@pytest.fixture
def run(tool, tmp_path):
    """A model's output for one tensor. ACL_TEST_FLAGS adds options, such as `--isa portable`."""
    flags = shlex.split(os.environ.get("ACL_TEST_FLAGS", ""))

    def call(model, tensor):
        np.save(tmp_path / "in.npy", tensor)
        tool("acl-run", model, "in.npy", "--save", "out.npy", "--no-fallback", *flags)
        return np.load(tmp_path / "out.npy")

    return call


@pytest.fixture
def expect_close():
    def check(got, want):
        assert got.shape == want.shape
        got, want = got.reshape(len(got), -1), want.reshape(len(want), -1)
        sizes = np.linalg.norm(want, axis=1)
        errors = np.linalg.norm(got - want, axis=1) / sizes
        assert errors.max() <= TOLERANCE

        # A network whose answer ignored its input would hide faults in all but its last layers.
        differences = np.linalg.norm(np.diff(want, axis=0), axis=1) / sizes[1:]
        assert (differences > 500 * TOLERANCE).all()

    return check

"""Past each limit, the tools refuse with a message that names it. PATH has the tools."""

import subprocess

import pytest

from excesses import EXCESSES


@pytest.mark.parametrize("name", EXCESSES)
def test_a_file_past_a_limit_is_refused_by_name(name, tmp_path):
    excess = EXCESSES[name]
    done = subprocess.run(excess.command(tmp_path), capture_output=True, text=True)
    assert done.returncode == 1
    assert excess.words in done.stderr

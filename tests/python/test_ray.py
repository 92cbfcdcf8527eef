"""samples/ray gives acl-run's results on a cluster of two worker nodes, on loopback."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import aclengine
from conftest import FASHION, ROOT


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    # Without this file Ray asks the clouds' metadata servers where it runs, whatever is turned off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # which keeps it to loopback
    from ray.cluster_utils import Cluster

    node = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    cluster = Cluster(True, head_node_args={**node, "num_cpus": 0, "include_dashboard": False})
    try:
        for _ in range(2):
            cluster.add_node(**node, num_cpus=2)
        yield cluster
    finally:
        cluster.shutdown()


def test_two_workers_classify_a_folder_as_acl_run_does(cluster, tmp_path, pictures, acl_run):
    folder = tmp_path / "pictures"
    folder.mkdir()
    for path in pictures:
        pixels = aclengine.Image(path).to_array("gray")
        for shift in range(10):
            aclengine.Image(np.roll(pixels, shift)).save(folder / f"{path.stem}{shift}.png")
    expected = {
        result["input"]: result["outputs"]["clothing"]["classes"]
        for result in acl_run(FASHION / "fashion.yaml", folder, "--threads", 1)
    }
    shutil.copy(FASHION / "labels.txt", folder / "bad.png")

    sample = [sys.executable, ROOT / "samples/ray/classify_folder.py", "--workers", "2"]
    outcome = subprocess.run(
        [*sample, FASHION / "fashion.yaml", folder],
        env={**os.environ, "RAY_ADDRESS": cluster.address},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert outcome.returncode == 1 and 'bad.png", "error"' in outcome.stderr, outcome.stderr
    results = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert len(results) == len(expected) == 50
    for result in results:
        for found, due in zip(result["classes"], expected[result["input"]], strict=True):
            assert (found["index"], found["label"]) == (due["index"], due["label"])
            assert np.float32(found["score"]) == np.float32(due["score"])

    actors = cluster.global_state.actor_table(None).values()
    nodes = {each["Address"]["NodeID"] for each in actors if "Classifier" in each["ActorClassName"]}
    assert len(nodes) == 2

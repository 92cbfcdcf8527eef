"""Print the share of each exported network's time that is spent on the reference back end."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/peers"))

import exports  # noqa: E402
import networks  # noqa: E402


def profile(command: list[str]) -> list[dict]:
    done = subprocess.run([*command, "--profile", "--json"], stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit(f"acl-run ended with status {done.returncode}")
    return json.loads(done.stdout)["profile"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go on to acl-run.", allow_abbrev=False
    )
    names = list(networks.NETWORKS)
    parser.add_argument("--acl-run", default=str(ROOT / "build/tools/acl-run"), metavar="PATH")
    parser.add_argument("--networks", nargs="+", choices=names, default=names)
    parser.add_argument(
        "--under", type=float, default=2, metavar="PERCENT", help="exit 1 unless all are lower"
    )
    options, flags = parser.parse_known_args()

    print("| Network | Exporter | Steps | ms | On the reference | Its slowest step |")
    print("|---|---|---|---|---|---|")
    shares = []
    for name in options.networks:
        for exporter in exports.EXPORTERS:
            model = str(exports.exported(name, exporter))
            steps = profile([options.acl_run, model, "--dim", "batch=1", "--bench", "3", *flags])
            left = [step for step in steps if step["backend"] == "reference"]
            total = sum(step["ms"] for step in steps)
            shares.append(100 * sum(step["ms"] for step in left) / total)
            slowest = ", ".join(max(left, key=lambda step: step["ms"])["nodes"]) if left else ""
            print(
                f"| {name} | {exporter} | {len(steps)} | {total:.1f} | {shares[-1]:.1f}%"
                f" | {slowest} |",
                flush=True,
            )
    if max(shares) >= options.under:
        sys.exit(f"the highest share, {max(shares):.1f}%, is not under {options.under}%")


if __name__ == "__main__":
    main()

"""The figures of compare.py, as Markdown tables and as a chart."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

OURS = "aclengine"
TITLES = {
    OURS: OURS,
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "ncnn": "ncnn",
    "mnn": "MNN",
    "litert": "LiteRT",
}


@dataclass(frozen=True)
class Figures:
    ms: float
    first_result_ms: float
    peak_bytes: float


@dataclass(frozen=True)
class Row:
    network: str
    threads: int
    multiply_adds: int
    engines: dict[str, Figures]  # ours, and then the peers

    def peers(self) -> list[Figures]:
        return list(self.engines.values())[1:]

    def speeds(self) -> list[float]:
        """Against the first peer and, if there are several, against the fastest."""
        times = [peer.ms for peer in self.peers()]
        return [ms / self.engines[OURS].ms for ms in [times[0], min(times)][: len(times)]]

    def start_share(self) -> float:
        return self.engines[OURS].first_result_ms / self.peers()[0].first_result_ms


def print_line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_head(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_line("Network", *cells)
    print("|---" * (1 + len(cells)) + "|")


def ratios(numbers: Iterable[float]) -> list[str]:
    return [f"{number:.2f}" for number in numbers]


def print_latencies(rows: list[Row], titles: list[str], ceiling: float) -> None:
    against = [f"Speed against {name}" for name in (titles[1], "the fastest")][: len(titles) - 1]
    print_head(f"Threads: {rows[0].threads}; ms", *titles, *against, "Of the ceiling")
    for row in rows:
        share = 2 * row.multiply_adds / row.engines[OURS].ms / 1e6 / (ceiling * row.threads)
        times = ratios(engine.ms for engine in row.engines.values())
        print_line(row.network, *times, *ratios(row.speeds()), f"{share:.0%}")
    means = map(geometric_mean, zip(*(row.speeds() for row in rows), strict=True))
    print_line("geometric mean", *[""] * len(titles), *ratios(means), "")


def print_starts(rows: list[Row], titles: list[str]) -> None:
    title = f"Threads: {rows[0].threads}; ms to the first result / MB at the peak"
    print_head(title, *titles, f"Share of {titles[1]}'s time")
    for row in rows:
        cells = [
            f"{e.first_result_ms:.0f} / {e.peak_bytes / 1e6:.0f}" for e in row.engines.values()
        ]
        print_line(row.network, *cells, f"{row.start_share():.2f}")
    mean = geometric_mean(row.start_share() for row in rows)
    print_line("geometric mean", *[""] * len(titles), f"{mean:.2f}")


def by_threads(rows: list[Row]) -> list[list[Row]]:
    counts = dict.fromkeys(row.threads for row in rows)
    return [[row for row in rows if row.threads == count] for count in counts]


def print_tables(rows: list[Row], ceiling: float) -> None:
    titles = [TITLES[name] for name in rows[0].engines]
    print(f"FMA ceiling of one core: {ceiling} GFLOP/s")
    for group in by_threads(rows):
        print_latencies(group, titles, ceiling)
    for group in by_threads(rows):
        print_starts(group, titles)


def draw(rows: list[Row], path: Path) -> None:
    """Each engine's speed as a multiple of the first peer's, a panel for each thread count."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS})
    groups, names = by_threads(rows), list(rows[0].engines)
    colours = ["#c2410c", "#475569", "#0e7490", "#65a30d", "#a78bfa", "#eab308"]
    figure = Figure((11, 1 + 2.6 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), sharex=True, sharey=True, squeeze=False)[:, 0]
    width = 0.8 / len(names)
    for panel, group in zip(panels, groups, strict=True):
        for place, name in enumerate(names):
            speeds = [row.peers()[0].ms / row.engines[name].ms for row in group]
            places = [i - 0.4 + (place + 0.5) * width for i in range(len(group))]
            panel.bar(places, speeds, width, color=colours[place], label=TITLES[name])
        panel.axhline(1, color="black", linewidth=0.6)
        panel.set_xticks(range(len(group)), [row.network for row in group], fontsize=8)
        panel.set_ylabel(f"{group[0].threads} thread{'s' * (group[0].threads > 1)}")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_title(f"Speed, as a multiple of {TITLES[names[1]]}'s (higher is faster)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else {})

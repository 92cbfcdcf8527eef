"""One other engine in a process of its own, held to f32. engines.py starts it.

usage: peers.py PEER THREADS MODEL INPUTS.npz OUTPUTS.npz

It loads the model, runs it once, saves the outputs and reports. Then each line that it reads is a
number of seconds, for which it times runs; it answers with their median.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WARM_UP_RUNS = 10
WARM_UP_SECONDS = 0.2  # whichever ends first, as in acl-run
LEAST_RUNS = 5

Arrays = dict[str, NDArray[Any]]
Run = Callable[[], list[NDArray[Any]]]  # from host inputs to host outputs


def load_onnxruntime(ort: Any, model: str, inputs: Arrays, threads: int) -> Run:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)


def load_openvino(ov: Any, model: str, inputs: Arrays, threads: int) -> Run:
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())


def load_ncnn(ncnn: Any, model: str, inputs: Arrays, threads: int) -> Run:
    net = ncnn.Net()
    net.opt.num_threads = threads
    for option in dir(net.opt):
        if option.startswith(("use_fp16", "use_bf16", "use_vulkan")):
            setattr(net.opt, option, False)
    if net.load_param(model) or net.load_model(str(Path(model).with_suffix(".bin"))):
        sys.exit(f"ncnn cannot load {model}")
    (picture,) = next(iter(inputs.values()))

    def run() -> list[NDArray[Any]]:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(picture))
            return [np.array(extractor.extract("out0")[1])[None]]

    return run


def load_mnn(mnn: Any, model: str, inputs: Arrays, threads: int) -> Run:
    interpreter = mnn.Interpreter(model)
    settings = {"backend": "CPU", "numThread": threads, "precision": "high"}
    session = interpreter.createSession(settings)
    source, result = interpreter.getSessionInput(session), interpreter.getSessionOutput(session)
    picture = next(iter(inputs.values()))
    kind, layout = mnn.Halide_Type_Float, mnn.Tensor_DimensionType_Caffe
    given = mnn.Tensor(picture.shape, kind, picture, layout)
    taken = mnn.Tensor(result.getShape(), kind, np.zeros(result.getShape(), np.float32), layout)

    def run() -> list[NDArray[Any]]:
        source.copyFrom(given)
        interpreter.runSession(session)
        result.copyToHostTensor(taken)
        return [taken.getNumpyData()]

    return run


def load_litert(litert: Any, model: str, inputs: Arrays, threads: int) -> Run:
    """With XNNPACK, which is its default."""
    interpreter = litert.Interpreter(model, num_threads=threads)
    interpreter.allocate_tensors()
    feeds = [(slot["index"], inputs[slot["name"]]) for slot in interpreter.get_input_details()]
    results = [slot["index"] for slot in interpreter.get_output_details()]

    def run() -> list[NDArray[Any]]:
        for index, tensor in feeds:
            interpreter.set_tensor(index, tensor)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    return run


# Each peer's module, and how it loads a model.
PEERS: dict[str, tuple[str, Callable[[Any, str, Arrays, int], Run]]] = {
    "onnxruntime": ("onnxruntime", load_onnxruntime),
    "openvino": ("openvino", load_openvino),
    "ncnn": ("ncnn", load_ncnn),
    "mnn": ("MNN", load_mnn),
    "litert": ("ai_edge_litert.interpreter", load_litert),
}


def seconds_of(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_ms(run: Run, seconds: float) -> float:
    spent = 0.0
    for _ in range(WARM_UP_RUNS):
        if spent < WARM_UP_SECONDS:
            spent += seconds_of(run)
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < seconds:
        times.append(seconds_of(run))
    return 1e3 * statistics.median(times)


def resident_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split(f"{field}:")[1].split()[0])


def main() -> None:
    peer, threads, model, inputs_path, outputs_path = sys.argv[1:]
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # some peers print as they please
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    name, load = PEERS[peer]
    module = importlib.import_module(name)
    inputs = dict(np.load(inputs_path))

    # Python, and the importing of the peer, count neither as its time nor as its memory.
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    run = load(module, model, inputs, int(threads))
    outputs = run()
    first_ms = 1e3 * (time.perf_counter() - start)
    run()
    peak = resident_bytes("VmHWM") - before
    np.savez(outputs_path, *outputs)
    print(json.dumps({"first_result_ms": first_ms, "peak_bytes": peak}), file=answers)
    for line in sys.stdin:
        print(median_ms(run, float(line)), file=answers)


if __name__ == "__main__":
    main()

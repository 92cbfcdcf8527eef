"""What would run, where, and in how much memory: checks, plans and devices."""

import ctypes
from dataclasses import dataclass, field
from typing import Unpack

from . import _header
from ._errors import Diagnostic, attempt, create, failure
from ._library import Handle, StrPath, decode, decode_optional, encode, lib, listed
from ._options import Fixes, Folders, Keys, Names, Options, Ties, make_options, refuse_unknown
from ._tensors import TensorInfo, describe


@dataclass(frozen=True)
class Node:
    """A node as it was written, with its blocks expanded."""

    name: str
    op: str
    line: int | None
    inputs: tuple[str, ...]
    results: tuple[TensorInfo | None, ...]  # None where it could not be inferred
    parameters: int
    multiply_adds: int
    backend: str | None
    reason: str | None


@dataclass(frozen=True)
class Step:
    """One step of a run: a node, several fused nodes, or a change of layout."""

    nodes: tuple[str, ...]
    backend: str
    algorithm: str | None  # None in a check
    multiply_adds: int
    mean_milliseconds: float  # over the runs, under profile=True


@dataclass(frozen=True)
class Plan:
    inputs: tuple[TensorInfo, ...]
    output_names: tuple[str, ...]
    nodes: tuple[Node, ...] = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    weight_bytes: int
    peak_bytes: int
    isa: str | None
    threads: int
    device: str | None
    device_peak_bytes: int
    states: tuple[TensorInfo, ...] = ()


@dataclass(frozen=True)
class Check:
    """The verdict on a model, which is true if it is ok. There is a plan if it could be read."""

    ok: bool
    diagnostics: tuple[Diagnostic, ...]
    plan: Plan | None

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class Device:
    name: str
    platform: str
    driver: str
    is_cpu: bool
    compute_units: int
    memory_bytes: int


def _node(raw: _header.NodeInfo) -> Node:
    results = (raw.results[index] for index in range(raw.result_count))
    return Node(
        name=decode(raw.name or b""),
        op=decode(raw.op or b""),
        line=raw.line or None,
        inputs=tuple(decode(raw.inputs[index] or b"") for index in range(raw.input_count)),
        results=tuple(describe(result.contents) if result else None for result in results),
        parameters=raw.parameters,
        multiply_adds=raw.multiply_adds,
        backend=decode_optional(raw.backend),
        reason=decode_optional(raw.reason),
    )


def _step(raw: _header.StepInfo) -> Step:
    return Step(
        nodes=tuple(decode(raw.nodes[index]) for index in range(raw.node_count)),
        backend=decode(raw.backend),
        algorithm=decode_optional(raw.algorithm),
        multiply_adds=raw.multiply_adds,
        mean_milliseconds=raw.mean_milliseconds,
    )


def read_plan(plan: Handle) -> Plan:
    return Plan(
        inputs=tuple(describe(each.contents) for each in listed("plan_input", plan) if each),
        output_names=tuple(map(decode, listed("plan_output", plan, "_name"))),
        nodes=tuple(_node(each.contents) for each in listed("plan_node", plan)),
        steps=tuple(_step(each.contents) for each in listed("plan_step", plan)),
        weight_bytes=lib.acl_plan_weight_bytes(plan),
        peak_bytes=lib.acl_plan_peak_bytes(plan),
        isa=decode_optional(lib.acl_plan_isa(plan)),
        threads=lib.acl_plan_thread_count(plan),
        device=decode_optional(lib.acl_plan_device(plan)),
        device_peak_bytes=lib.acl_plan_device_peak_bytes(plan),
        states=tuple(describe(each.contents) for each in listed("plan_state", plan)),
    )


def check(
    path: StrPath,
    *,
    weights: StrPath | None = None,
    allow_folders: Folders = None,
    preset: str | None = None,
    image: Keys = None,
    result: Keys = None,
    labels: StrPath | None = None,
    state: Ties = None,
    fix: Fixes = None,
    cut: Names = None,
    signature: str | None = None,
    target: str | None = None,
    **options: Unpack[Options],
) -> Check:
    """Checks a model as acl-check does, for this machine or for `target`.

    What is wrong with the model is in the verdict, and is not raised.
    """
    refuse_unknown(options)
    chosen = make_options(
        weights=weights,
        allow_folders=allow_folders,
        preset=preset,
        image=image,
        result=result,
        labels=labels,
        state=state,
        fix=fix,
        cut=cut,
        signature=signature,
        target=target,
        **options,
    )
    address = ctypes.c_void_p()
    status, diagnostics = attempt(lib.acl_model_check, encode(path), chosen, ctypes.byref(address))
    plan = read_plan(Handle(address.value, lib.acl_plan_destroy)) if address else None
    if _header.STATUSES[status] == "out_of_memory":
        raise failure(status, diagnostics)
    return Check(status == 0, tuple(diagnostics), plan)


def devices() -> list[Device]:
    """The OpenCL devices. With none, a warning says why."""
    found = create(lib.acl_device_list_create, lib.acl_device_list_destroy)
    return [
        Device(
            name=decode(raw.name),
            platform=decode(raw.platform),
            driver=decode(raw.driver),
            is_cpu=raw.is_cpu,
            compute_units=raw.compute_units,
            memory_bytes=raw.memory_bytes,
        )
        for raw in (each.contents for each in listed("device_list", found, "_device"))
    ]

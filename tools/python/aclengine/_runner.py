"""One executor of the library's: its shapes, and its runs on the caller's arrays.

A small model runs in microseconds, and a decoder has a hundred arrays that change shape at each
call. So a run makes one call to the library and a reshape another, with arguments made beforehand.
"""

import ctypes
import functools
import struct
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from . import _header
from ._errors import ArgumentError, CancelledError, attempt, call, drain, new_report, settle
from ._feeds import Feed
from ._library import Handle, decode, lib, listed
from ._tensors import DTYPES, Array, TensorInfo, check_output, describe, view

# A tensor's type, rank, shape, count, bytes and data. It is far quicker than reading the fields.
_read_tensor = struct.Struct(f"{_header.Tensor.type.offset}xii{_header.MAX_RANK}qNNP").unpack_from
_start_of = (ctypes.c_char * 0).from_buffer
_NO_BUFFER = (0, 0, False)
_LEAST_GUESS = 1 << 16  # bytes of an output that cost more to copy than to guess its size


def _address(array: Any) -> int:
    try:
        return ctypes.addressof(_start_of(array))
    except TypeError:  # it is read-only
        return int(array.ctypes.data)


def _let_signals_in(raised: list[BaseException]) -> Iterator[bool]:
    """Python runs its signal handlers when this resumes. It ends once one of them raises.

    A function would meet the exception before its `try`, and ctypes would then drop it.
    """
    try:
        yield False
        while True:
            yield False
    except BaseException as error:
        raised.append(error)


def _front(array: Array, like: Array) -> Array:
    """The part of the caller's array that a run has filled with an output like that one."""
    if array.shape == like.shape and array.dtype == like.dtype:
        return array
    return np.ndarray(like.shape, like.dtype, array)


class Turn:
    """Lets one call at a time use an executor."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_taken = False
        self.is_cancelled = False  # the call that has it


class Runner:
    def __init__(self, handle: Handle, extents: object) -> None:
        self.handle = handle
        self.extents = extents  # what the feeds that it was last shaped for said
        self.has_run = False  # since it was made or reset
        self._inputs = [each.contents for each in listed("executor_input", handle)]
        self._outputs = [each.contents for each in listed("executor_output", handle)]
        self._names = [decode(raw.name) for raw in self._outputs]
        self.sizes_outputs = any(raw.is_sized_by_run for raw in self._outputs)
        self._views: dict[str, tuple[tuple[int, ...], Array]] = {}  # of those that runs size

        buffers = (_header.IoBuffer * (len(self._inputs) + len(self._outputs)))()
        self._fill_buffers = functools.partial(
            struct.Struct("PN?" * len(buffers)).pack_into, buffers, 0
        )
        self._report = new_report()
        self._count_diagnostics = functools.partial(
            lib.acl_report_count, self._report._as_parameter_
        )
        self._run = functools.partial(
            lib.acl_executor_run_on,
            handle._as_parameter_,
            ctypes.byref(buffers[0]),
            ctypes.byref(buffers[len(self._inputs)]),
            self._report._as_parameter_,
        )
        self._thread: int | None = None  # that the interrupt check was chosen for
        self._raised: list[BaseException] = []
        self._check: Any = None
        self._layouts: list[tuple[str, Any, Any]] | None = None

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(describe, self._inputs))

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(describe, self._outputs))

    def batch(self) -> int:
        """How many pictures the first input holds."""
        first = self._inputs[0]
        return max(int(first.shape[0]), 1) if first.rank == 4 else 1

    def reshape(self, options: Handle, extents: list[Any], *, are_shapes: bool) -> None:
        """To the inputs' shapes, if that is what `extents` are; or else as the options bind."""
        self.extents = self._layouts = None
        if are_shapes:
            numbers = []
            for shape in extents:
                numbers.append(len(shape))
                numbers += shape
            shapes = (ctypes.c_int64 * len(numbers))()
            struct.pack_into(f"{len(numbers)}q", shapes, 0, *numbers)
            status = lib.acl_executor_reshape_inputs(self.handle, options, shapes, self._report)
        else:
            status = lib.acl_executor_reshape(self.handle, options, self._report)
        if status or self._count_diagnostics():
            settle(status, drain(self._report))
        self.extents = extents

    def reset(self) -> None:
        call(lib.acl_executor_reset, self.handle)
        self.has_run = False

    def _lay_out(self) -> list[tuple[str, Any, Any]]:
        """Each output's name, shape and type; or for one that a run sizes, its tensor and None."""
        layouts: list[tuple[str, Any, Any]] = []
        for name, raw in zip(self._names, self._outputs, strict=True):
            if self.sizes_outputs and raw.is_sized_by_run:
                layouts.append((name, raw, None))
            else:
                fields = _read_tensor(raw)
                layouts.append((name, fields[2 : 2 + fields[1]], DTYPES[fields[0]]))
        self._layouts = layouts
        return layouts

    def _watch_for_signals(self) -> None:
        """Only the main thread handles them, so no other need take the GIL during a run."""
        check, self._raised = _header.InterruptCheck(), []
        if threading.current_thread() is threading.main_thread():
            watch = _let_signals_in(self._raised)
            next(watch)
            check = _header.InterruptCheck(functools.partial(next, watch))
        self._check = (self._check, check)  # whichever the library holds is alive
        # The context is what next() gives once the generator has ended.
        lib.acl_executor_set_interrupt_check(self.handle, check, True)
        self._check, self._thread = check, threading.get_ident()

    def _checked(self, out: Any, feeds: list[Feed]) -> dict[str, Array]:
        if not isinstance(out, Mapping):
            if len(self._names) != 1:
                raise ArgumentError("the model has several outputs, so `out` must be a dict")
            out = {self._names[0]: out}
        if not set(out) <= set(self._names):
            raise ArgumentError(f"the outputs are {self._names}, but `out` has {list(out)}")
        used = [feed for feed in feeds if isinstance(feed, np.ndarray)]
        for name, array in out.items():
            check_output(array, self._outputs[self._names.index(name)], used)
            used.append(array)
        return dict(out)

    def _preprocess(self, index: int, images: list[Any]) -> None:
        for item, image in enumerate(images):
            call(lib.acl_executor_set_input_image, self.handle, index, item, image._handle)

    def _run_on(self, feeds: list[Feed], outputs: list[int], turn: Turn) -> None:
        """`outputs` holds the fields of each one's buffer."""
        buffers: list[int] = []
        for feed in feeds:
            if isinstance(feed, list):
                self._preprocess(len(buffers) // len(_NO_BUFFER), feed)
                buffers += _NO_BUFFER
            else:
                buffers += (_address(feed), feed.nbytes, False)
        self._fill_buffers(*buffers, *outputs)
        if self._thread != threading.get_ident() or self._raised:
            self._watch_for_signals()
        if turn.is_cancelled:
            raise CancelledError("the run was cancelled")
        had_run, self.has_run = self.has_run, True
        status = self._run()
        if status or self._count_diagnostics():
            self.has_run = had_run or not status
            diagnostics = drain(self._report)
            if self._raised:
                self._thread = None
                raise self._raised.pop()
            settle(status, diagnostics)

    def run_in_place(self, feeds: list[Feed], turn: Turn) -> None:
        """The outputs stay in the executor's own memory."""
        self._run_on(feeds, [*_NO_BUFFER] * len(self._outputs), turn)

    def run(self, feeds: list[Feed], out: Any, turn: Turn) -> dict[str, Array]:
        given = None if out is None else self._checked(out, feeds)
        layouts = self._layouts or self._lay_out()
        arrays: dict[str, Any] = {}
        buffers: list[int] = []
        for name, shape, dtype in layouts:
            if given and name in given:
                array = arrays[name] = given[name]
            elif dtype is not None:
                array = arrays[name] = np.empty(shape, dtype)
            elif (last := shape.bytes) >= _LEAST_GUESS:
                array = arrays[name] = np.empty(last + last // 8, np.uint8)
                buffers += (_address(array), array.nbytes, True)
                continue
            else:
                arrays[name] = None
                buffers += _NO_BUFFER
                continue
            buffers += (_address(array), array.nbytes, False)
        self._run_on(feeds, buffers, turn)
        if self.sizes_outputs:
            for name, raw, dtype in layouts:
                if dtype is not None:
                    continue
                fields, known = _read_tensor(raw), self._views.get(name)
                if not known or known[0] != fields:
                    known = self._views[name] = (fields, view(raw, None))
                array, own = arrays[name], known[1]
                if array is None or array.nbytes < own.nbytes:
                    arrays[name] = own.copy()
                elif 2 * own.nbytes >= array.nbytes or (given and name in given):
                    arrays[name] = _front(array, own)
                else:  # so that a small result does not hold a large guess
                    arrays[name] = _front(array, own).copy()
        return arrays

    def observe(self, feeds: list[Feed], turn: Turn) -> dict[str, Array]:
        values: dict[str, Array] = {}
        failures: list[BaseException] = []

        def keep(_context: object, _step: int, value: Any) -> None:
            try:
                values[decode(value.contents.name)] = view(value.contents, None).copy()
            except BaseException as error:  # it cannot pass through the library
                failures.append(error)
            if failures or turn.is_cancelled:
                self.cancel()

        for index, feed in enumerate(feeds):
            if isinstance(feed, list):
                self._preprocess(index, feed)
            else:
                ctypes.memmove(self._inputs[index].data, _address(feed), feed.nbytes)
        self.has_run = True
        # On this thread, Ctrl-C could be raised as `keep` is entered, and ctypes would drop it.
        with ThreadPoolExecutor(1) as pool:
            arguments = (self.handle, _header.Observer(keep), None)
            observation = pool.submit(attempt, lib.acl_executor_observe, *arguments)
            try:
                status, diagnostics = observation.result()
            finally:
                while not observation.done():
                    self.cancel()
                    wait([observation], 0.01)
        if failures:
            raise failures[0]
        settle(status, diagnostics)
        return values

    def cancel(self) -> None:
        lib.acl_executor_cancel(self.handle)

    def find_output(self, kind: str, name: str | None) -> int:
        """The output of that name, or else the first of the kind."""
        kinds = {
            each: _header.OUTPUT_KINDS[lib.acl_executor_output_kind(self.handle, index)]
            for index, each in enumerate(self._names)
        }
        for index, each in enumerate(self._names):
            if kinds[each] == kind and name in (None, each):
                return index
        holdings = ", ".join(f"'{each}' ({held})" for each, held in kinds.items())
        raise ArgumentError(
            f"the model has no output{f' {name!r}' if name else ''} of the kind '{kind}'; it has "
            f"{holdings}. The graph's `outputs` say what each holds"
        )

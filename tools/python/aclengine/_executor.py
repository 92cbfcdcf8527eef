"""Executors: runs on arrays, and results from pictures."""

import copy
import dataclasses
import operator
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

import numpy as np

from . import _feeds, _results
from ._errors import ArgumentError, Error, InvalidError, create
from ._feeds import Feed, Inputs
from ._image import Image, Picture
from ._library import Handle, lib
from ._options import Options, make_options, refuse_unknown
from ._plan import Plan, read_plan
from ._results import Class, Detections, Mask
from ._runner import Runner, Turn
from ._tensors import Array, TensorInfo

if TYPE_CHECKING:
    from ._model import Model

Result = TypeVar("Result")
MANY_ROWS = 10_080  # which all small numbers divide


class Executor:
    """A model prepared to run. Free extents that `dims` does not bind follow the inputs given.

    Threads that share an executor take turns; clones run at the same time.
    """

    def __init__(self, model: "Model", **options: Unpack[Options]) -> None:
        self._start(model, options)
        free = [
            (info, axis) for info in model.inputs for axis in _feeds.free_axes(info, self._dims)
        ]
        # Preparing waits for an input to say the extents, unless a batch of 1 will do.
        if all(_feeds.is_batch(*each) for each in free):
            try:
                self._prepared()
            except InvalidError:
                if not free or not self._fits({str(info.shape[i]): MANY_ROWS for info, i in free}):
                    raise

    def _fits(self, dims: dict[str, int]) -> bool:
        options: Options = {**self._options, "dims": self._dims | dims}
        arguments = (self._open()._open()[0], make_options(**options))
        try:
            create(lib.acl_executor_create, lib.acl_executor_destroy, *arguments)
        except Error:
            return False
        return True

    def _start(self, model: "Model", options: Options) -> None:
        refuse_unknown(options)
        self._dims = dict(options.get("dims") or {})
        self._options: Options = {**options, "dims": self._dims}
        self._bindings = make_options(**self._options)
        model._open()
        self._model: Model | None = copy.copy(model)  # which the caller cannot close
        self._runner: Runner | None = None
        self._inputs = model.inputs  # with the executor's own types, once those are known
        self._may_narrow = options.get("precision") is not None and any(
            info.dtype == np.float64 for info in model.inputs
        )
        self._has_lost_state = False
        self._turn = Turn()
        _executors.add(self)

    def _leave_parent(self) -> None:
        """fork() has left the executor's threads behind, and with them its state."""
        if self._model and self._model.states and self._runner and self._runner.has_run:
            self._has_lost_state = True
        self._runner, self._turn = None, Turn()

    def _in_turn(self, work: Callable[..., Result], *arguments: Any) -> Result:
        turn = self._turn
        with turn.lock:
            if turn.is_taken:
                raise ArgumentError("the executor is used from within one of its own calls")
            try:
                turn.is_cancelled, turn.is_taken = False, True
                return work(*arguments)
            finally:
                turn.is_taken = False

    def _open(self) -> "Model":
        model = self._model
        if model is None:
            raise ArgumentError("the executor is closed")
        return model

    def _prepared(self, feeds: list[Any] | None = None) -> Runner:
        """The runner, shaped for these feeds. It is made once."""
        runner, inputs = self._runner, self._open().inputs
        extents: list[Any] | None = None
        if feeds is not None:
            if self._has_lost_state:
                raise ArgumentError(
                    "the executor's state stayed in the parent of this process; "
                    "call reset() to start it again"
                )
            try:
                extents, are_shapes = [feed.shape for feed in feeds], True
            except AttributeError:  # some are pictures
                pairs = zip(feeds, inputs, strict=True)
                extents, are_shapes = [_feeds.extents(*each, self._dims) for each in pairs], False
        if runner is None:
            arguments = (self._open()._open()[0], self._bound(feeds))
            handle = create(lib.acl_executor_create, lib.acl_executor_destroy, *arguments)
            runner = self._runner = Runner(handle, extents)
        elif extents is not None and extents != runner.extents:
            options = self._bindings if are_shapes else self._bound(feeds)
            runner.reshape(options, extents, are_shapes=are_shapes)
        if self._may_narrow and feeds:
            self._narrow(runner, feeds)
        return runner

    def _narrow(self, runner: Runner, feeds: list[Any]) -> None:
        """Feeds that were gathered before a precision's effect was known may still be doubles."""
        if self._inputs is self._open().inputs:
            pairs = zip(self._inputs, runner.inputs, strict=True)
            self._inputs = tuple(dataclasses.replace(info, dtype=own.dtype) for info, own in pairs)
        for index, info in enumerate(self._inputs):
            if isinstance(feeds[index], np.ndarray):
                feeds[index] = feeds[index].astype(info.dtype, copy=False)

    def _gather(self, inputs: Inputs) -> list[Feed]:
        return _feeds.gather(inputs, self._inputs, self._open().input_aliases)

    def _bound(self, feeds: list[Feed] | None) -> Handle:
        options = make_options(**self._options)
        for feed, info in zip(feeds or (), self._open().inputs, strict=False):
            _feeds.bind(options, feed, info, self._dims)
        return options

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """With the extents of the last run, as are `outputs` and `plan`."""
        return self._in_turn(lambda: self._prepared().inputs)

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._in_turn(lambda: self._prepared().outputs)

    @property
    def plan(self) -> Plan:
        def read() -> Plan:
            handle = self._prepared().handle
            return read_plan(Handle(lib.acl_executor_plan(handle), None, kept=handle))

        return self._in_turn(read)

    def run(
        self, inputs: Inputs, *, out: Array | Mapping[str, Array] | None = None
    ) -> dict[str, Array]:
        """Runs the model, and gives each output by name, in an array that is the caller's.

        `inputs` is the only input, or a dict of all by name. Each is an array, which is read where
        it lies; or a picture or a list of them, which the graph's `image` key preprocesses. `out`
        is the array to write the only output in, or a dict of some outputs' arrays. An output that
        the run sizes needs only enough room, and is given as a view of the array's start.
        """
        return self._in_turn(self._run, self._gather(inputs), out)

    def _run(self, feeds: list[Feed], out: Any) -> dict[str, Array]:
        if out is not None and isinstance(out, Mapping):
            out = _feeds.by_own_names(out, self._open().output_aliases)
        return self._prepared(feeds).run(feeds, out, self._turn)

    def observe(self, inputs: Inputs) -> dict[str, Array]:
        """Runs slowly, and gives a copy of each value that exists between steps, in their order.

        A value in a loop is that of the last iteration. The state advances, as in any run.
        """
        feeds = self._gather(inputs)
        return self._in_turn(lambda: self._prepared(feeds).observe(feeds, self._turn))

    def reset(self) -> None:
        """Starts the state again, and the random numbers."""

        def reset() -> None:
            self._open()
            if runner := self._runner:
                runner.reset()
            self._has_lost_state = False

        self._in_turn(reset)

    def cancel(self) -> None:
        """Makes the run that is under way, if there is one, raise CancelledError.

        Any thread may call it, and it does not wait. The state stays as it was before that run.
        """
        self._turn.is_cancelled = True
        if runner := self._runner:
            runner.cancel()

    def _results(
        self,
        pictures: Any,
        kind: str,
        name: str | None,
        read: Callable[[Handle, int, int, Image], Result],
    ) -> Result | list[Result]:
        """`read` is given the executor, the output, the item and its picture."""
        several = isinstance(pictures, list | tuple)
        images = [Image(each) for each in (pictures if several else [pictures])]
        results: list[Result] = []
        name = name and self._open().output_aliases.get(name, name)

        def run_all() -> None:
            inputs = self._open().inputs
            if len(inputs) != 1:
                raise ArgumentError("the model does not have just one input; use run()")
            for group in _feeds.batches(images, inputs[0], self._dims):
                runner = self._prepared([group[:1]])  # a free batch is 1, however many there are
                if not runner.sizes_outputs:
                    runner.find_output(kind, name)  # before a run is wasted
                for start in range(0, len(group), runner.batch()):
                    batch = group[start : start + runner.batch()]
                    runner.run_in_place([batch], self._turn)
                    output = runner.find_output(kind, name)
                    if lib.acl_executor_output_item_count(runner.handle, output) < len(batch):
                        raise ArgumentError("the output is not a batch; give one picture at a time")
                    results.extend(read(runner.handle, output, *each) for each in enumerate(batch))

        self._in_turn(run_all)
        return results if several else results[0]

    def _decoded(
        self,
        pictures: Any,
        kind: str,
        name: str | None,
        convert: Callable[[Handle, Image], Result],
        **keywords: float | None,
    ) -> Result | list[Result]:
        options = make_options(**keywords)

        def read(executor: Handle, output: int, item: int, image: Image) -> Result:
            arguments = (executor, output, item, image._handle, options)
            return convert(create(lib.acl_result_decode, lib.acl_result_destroy, *arguments), image)

        return self._results(pictures, kind, name, read)

    @overload
    def classify(  # type: ignore[overload-overlap]  # a str is a sequence too
        self, pictures: Picture, /, top: int = 5, *, output: str | None = None
    ) -> list[Class]: ...
    @overload
    def classify(
        self, pictures: Sequence[Picture], /, top: int = 5, *, output: str | None = None
    ) -> list[list[Class]]: ...
    def classify(self, pictures: Any, /, top: int = 5, *, output: str | None = None) -> Any:
        """The best classes of a picture, best first. For a list of pictures, a list of those."""
        if operator.index(top) < 1:
            raise ArgumentError(f"top must be 1 or more, not {top}")

        def read(executor: Handle, index: int, item: int, _: Image) -> list[Class]:
            return _results.top_classes(executor, index, item, top)

        return self._results(pictures, "classes", output, read)

    @overload
    def detect(  # type: ignore[overload-overlap]
        self,
        pictures: Picture,
        /,
        *,
        threshold: float | None = None,
        iou: float | None = None,
        output: str | None = None,
    ) -> Detections: ...
    @overload
    def detect(
        self,
        pictures: Sequence[Picture],
        /,
        *,
        threshold: float | None = None,
        iou: float | None = None,
        output: str | None = None,
    ) -> list[Detections]: ...
    def detect(
        self,
        pictures: Any,
        /,
        *,
        threshold: float | None = None,
        iou: float | None = None,
        output: str | None = None,
    ) -> Any:
        """The objects in a picture, or in each of a list. The limits replace the graph's."""
        convert = _results.detections_of
        return self._decoded(pictures, "boxes", output, convert, threshold=threshold, iou=iou)

    @overload
    def segment(  # type: ignore[overload-overlap]
        self, pictures: Picture, /, *, output: str | None = None
    ) -> Mask: ...
    @overload
    def segment(
        self, pictures: Sequence[Picture], /, *, output: str | None = None
    ) -> list[Mask]: ...
    def segment(self, pictures: Any, /, *, output: str | None = None) -> Any:
        """The mask of a picture, at the picture's size; or of each of a list."""
        return self._decoded(pictures, "mask", output, _results.mask_of)

    @overload
    def transform(  # type: ignore[overload-overlap]
        self, pictures: Picture, /, *, output: str | None = None
    ) -> Image: ...
    @overload
    def transform(
        self, pictures: Sequence[Picture], /, *, output: str | None = None
    ) -> list[Image]: ...
    def transform(self, pictures: Any, /, *, output: str | None = None) -> Any:
        """The picture that the model makes of a picture, or of each of a list."""
        return self._decoded(pictures, "picture", output, _results.picture_of)

    def clone(self) -> Self:
        """An executor for another thread, with the same packed weights and a fresh state."""
        twin = type(self).__new__(type(self))

        def start() -> None:
            twin._start(self._open(), self._options)
            if runner := self._runner:
                handle = create(lib.acl_executor_clone, lib.acl_executor_destroy, runner.handle)
                twin._runner = Runner(handle, None)

        self._in_turn(start)
        return twin

    def close(self) -> None:
        """Frees the executor now, rather than when it is collected. Its results stay valid."""
        with self._turn.lock:
            self._model = self._runner = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model and the options, but no state. It is prepared when loaded."""
        return _prepare, (self._open(), self._options)


_executors: weakref.WeakSet[Executor] = weakref.WeakSet()


def _after_fork() -> None:
    for executor in _executors:
        executor._leave_parent()


os.register_at_fork(after_in_child=_after_fork)


def _prepare(model: "Model", options: Options) -> Executor:
    return Executor(model, **options)

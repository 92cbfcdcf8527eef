"""TFLite models fail a run where LiteRT does: on an index out of range, or a divisor of 0."""

import numpy as np
import pytest

from tflite_models import (
    Model,
    Operator,
    Tensor,
    ask_litert,
    attempt,
    compare,
    fed,
    ints,
    options,
    stored,
)


def fails_in_both(folder, model, words):
    with pytest.raises(RuntimeError):
        ask_litert(model)
    (folder / "failing.tflite").write_bytes(model.contents())
    done = attempt(folder, "failing.tflite", model.feed)
    assert done.returncode == 1
    assert words in done.stderr


def given(numbers, dtype=np.int32):
    return ints(numbers, dtype, constant=False)


@pytest.mark.parametrize("index", [-1, 4])
@pytest.mark.parametrize(
    "operator",
    [
        lambda i: Operator("GATHER", [stored(4, 2), given([0, i])], [Tensor()], options("Gather")),
        lambda i: Operator("GATHER_ND", [stored(4, 2), given([[0], [i]])], [Tensor()]),
        lambda i: Operator("EMBEDDING_LOOKUP", [given([0, i]), stored(4, 2)], [Tensor()]),
        lambda i: Operator("SCATTER_ND", [given([[0], [i]]), fed(2), ints([4])], [Tensor()]),
    ],
)
def test_no_index_counts_from_the_end_or_past_it(tmp_path, operator, index):
    compare(tmp_path, Model(operator(3)))
    fails_in_both(tmp_path, Model(operator(index)), f"holds the index {index},")


def test_a_segment_id_may_be_negative_but_not_the_count(tmp_path):
    def summed(last):
        operands = [fed(3, 2), given([1, -5, last]), ints([3])]
        return Model(Operator("UNSORTED_SEGMENT_SUM", operands, [Tensor()]))

    compare(tmp_path, summed(2))
    fails_in_both(tmp_path, summed(3), "holds the index 3,")


@pytest.mark.parametrize(
    ("risky", "harmless", "words"),
    [("GATHER", 1, "holds the index 7"), ("DIV", 2, "holds the divisor 0")],
)
def test_only_the_arm_that_is_taken_can_fail(tmp_path, risky, harmless, words):
    def choice(holds, number):
        arms = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
        operands = [given([holds], bool), given([number])]
        model = Model(Operator("IF", operands, [Tensor(dtype=np.int32)], arms))
        for name, numbers in ((risky, [8, 6] if risky == "GATHER" else [8]), ("ADD", [1])):
            x, y = Tensor(dtype=np.int32, shape=(1,)), Tensor(dtype=np.int32, shape=(1,))
            arm = Operator(name, [ints(numbers), x], [y], options(name.title()))
            model.add_subgraph([arm], [x], [y])
        return model

    bad = 7 if risky == "GATHER" else 0
    compare(tmp_path, choice(True, harmless))
    compare(tmp_path, choice(False, bad))
    fails_in_both(tmp_path, choice(True, bad), words)

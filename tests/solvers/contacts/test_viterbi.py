from itertools import pairwise, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from surefoot.solvers.maths.viterbi import cheapest_path, decode


@given(st.integers(1, 9), st.floats(0, 2), st.integers(0, 2**32))
def test_each_column_gets_the_best_of_all_paths(frames, cost, seed):
    scores = np.random.default_rng(seed).normal(size=(frames, 3))
    paths = np.array(list(product((0, 1), repeat=frames)))
    totals = paths @ scores - cost * np.abs(np.diff(paths)).sum(axis=1, keepdims=True)
    assert np.array_equal(decode(scores, cost), paths[totals.argmax(axis=0)].T)


@given(st.integers(0, 2**32))
def test_each_switch_may_have_its_own_cost(seed):
    random, paths = np.random.default_rng(seed), np.array(list(product((False, True), repeat=8)))
    scores, costs = random.normal(size=8), random.uniform(0, 2, 8)
    assert np.array_equal(
        decode(scores, costs), paths[(paths @ scores - np.diff(paths) @ costs[1:]).argmax()]
    )


@given(st.integers(0, 1000))
def test_the_cheapest_path_is_that_of_a_full_search(seed):
    random = np.random.default_rng(seed)
    costs, transitions, free = random.random((6, 3)), random.random((5, 3, 3)), random.random(5) < 0.7

    def total(path):
        steps = (
            transitions[at, a, b] if free[at] else np.inf if a != b else 0
            for at, (a, b) in enumerate(pairwise(path))
        )
        return costs[range(6), path].sum() + sum(steps)

    assert tuple(cheapest_path(costs, transitions.__getitem__, free)) == min(
        product(range(3), repeat=6), key=total
    )

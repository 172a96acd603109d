"""A model that makes templates, beside the same model with an exact plan for every shape."""

import warnings
from unittest import mock

from surroundings import feeds_of, noting

import lanewise as lw
from lanewise._model.replanning import cause_of_replanning
from lanewise._planning.arguments import exact_arguments
from lanewise._runtime import planner
from lanewise.testing._trials import distance

_REFUSED = "refused"


def compiled(network, **options):
    with warnings.catch_warnings(action="ignore", category=lw.FallbackWarning):
        return lw.compile(network, backends=["neon", "ref"], **{"threads": 1, **options})


def answer(model, arrays):
    """The type, the shape and the bits of each output."""
    return _bits(_outputs(model, arrays))


def plans_made(model):
    """In Python, by all of its stages and islands."""
    return sum(stage.history.planned for stage in _stages(model))


def causes(model):
    return [cause_of_replanning(stage) for stage in _stages(model) if stage.history.planned > 1]


def _stages(model):
    return [stage for stage in model._executor.planner.stages if stage.program.nodes]


class Twins:
    def __init__(self, network, tolerances=None, **options):
        """`tolerances(arrays)` says how far each output may be off if a hint chose another algorithm."""
        self.traced, self._exact = compiled(network, **options), compiled(network, **options)
        self._tolerances = tolerances

    def compare(self, arrays):
        """Raises unless both give one answer, or both refuse. Returns whether they ran."""
        with noting(f"at {[array.shape for array in arrays]}"):
            actual = _outputs(self.traced, arrays)
            with mock.patch.object(planner, "traced_arguments", exact_arguments):
                expected = _outputs(self._exact, arrays)
            assert (actual is None) == (expected is None), (
                f"only the {'plan' if actual else 'template'} refused"
            )
            if _bits(actual) != _bits(expected):
                errors = list(map(distance, actual, expected))
                assert self._may_differ(), f"the same kernels gave other bits, off by {errors}"
                allowed = self._tolerances(arrays)
                assert all(a <= b for a, b in zip(errors, allowed, strict=True)), (
                    f"{errors} is past {allowed}"
                )
        return actual is not None

    def _may_differ(self):
        """Of the choices that hints make, only this one changes the order of sums."""
        names = (it.kernel or "" for model in (self.traced, self._exact) for it in model.explain().nodes)
        return any("winograd" in name for name in names)


def _outputs(model, arrays):
    try:
        outputs = model(*feeds_of(arrays).values())
    except (lw.InputError, lw.ModelError):
        return None
    return list(outputs) if isinstance(outputs, tuple | list) else [outputs]


def _bits(outputs):
    return _REFUSED if outputs is None else [(it.dtype, it.shape, it.tobytes()) for it in outputs]

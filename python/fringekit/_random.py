"""Many independent random sequences."""

from collections.abc import Callable
from typing import Literal

from ._arguments import kernels_in, whole_number
from ._arrays import COMPLEX, REAL, Array, Axes, place_of

_WORDS = 6


class RandomStates:
    """Many XORWOW generators, each at the start of its own sequence.

    State i has the bits that cuRAND's `curand_init(seed, first_sequence + i * sequence_step, offset)` gives, on a GPU
    and on a CPU alike. You can draw from them here, or give them to a kernel of your own.

    Parameters
    ----------
    count
        The number of generators.
    seed
        Any integer from 0 to 2**64 - 1.
    first_sequence, sequence_step
        Choose the sequences. Processes share none if each takes its rank as the first and their number as the step.
    offset
        The number of outputs to skip in each sequence.
    like
        The states and the draws are of this array's kind and on its device. The default is NumPy.

    Attributes
    ----------
    states
        The generators as (count, 6) of uint32: the counter, and then the five words. Each draw puts a new array here.
        To go back to an earlier point, assign the array that was here then.

    Raises
    ------
    TypeError, ValueError
        If an argument has the wrong type or value. The message names it.
    """

    def __init__(
        self,
        count: int,
        *,
        seed: int,
        first_sequence: int = 0,
        sequence_step: int = 1,
        offset: int = 0,
        like: Array | None = None,
    ) -> None:
        numbers = {"seed": seed, "first_sequence": first_sequence, "sequence_step": sequence_step, "offset": offset}
        checked = [whole_number(value, name, 0, 2**64 - 1) for name, value in numbers.items()]
        results = [((whole_number(count, "count", 0, 2**40), _WORDS), "uint32")]
        self.states: Array = place_of(like=like).compute(kernels_in("single").seed_states, results, *checked)[0]

    def uniform(self, draws: int = 1, *, precision: Literal["single", "double"] = "single") -> Array:
        """Draws numbers that are uniform in (0, 1], as `curand_uniform` and `curand_uniform_double` do.

        Parameters
        ----------
        draws
            How many to draw from each generator.
        precision
            "single" gives float32 and uses one output for each number, and "double" gives float64 and uses two.

        Returns
        -------
        Array
            The numbers, as (draws, count).
        """
        return self._draw(kernels_in(precision).draw_uniform, draws, precision, REAL[precision])

    def normal_pairs(self, draws: int = 1, *, precision: Literal["single", "double"] = "single") -> Array:
        """Draws complex numbers whose real and imaginary parts are independent standard normal deviates.

        Parameters
        ----------
        draws
            How many to draw from each generator. Each takes two uniform numbers.
        precision
            "single" gives complex64, and "double" gives complex128.

        Returns
        -------
        Array
            The numbers, as (draws, count).
        """
        return self._draw(kernels_in(precision).draw_normal_pairs, draws, precision, COMPLEX[precision])

    def _draw(self, kernel: Callable[..., None], draws: int, precision: str, dtype: str) -> Array:
        place, axes = place_of(states=self.states), Axes()
        place.require_precision(precision)
        states = place.take(self.states, "states", "uint32")
        axes.check("states", states, "count", _WORDS)
        results = [((whole_number(draws, "draws", 0, 2**40), axes["count"]), dtype), (tuple(states.shape), "uint32")]
        values, self.states = place.compute(kernel, results, states)
        return values

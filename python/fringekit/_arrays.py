"""Takes arrays of NumPy, CuPy, PyTorch and JAX, and makes results of the same kind.

No library but NumPy is imported here until one of its arrays has been seen.
"""

import copy
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._quantities import Units, in_unit

Array: TypeAlias = Any
"""An array of NumPy, CuPy, PyTorch or JAX. As an argument, it may also be a list or an astropy quantity."""

Shape: TypeAlias = tuple[int, ...]

REAL = {"single": "float32", "double": "float64"}
COMPLEX = {"single": "complex64", "double": "complex128"}

_HOST_DEVICES = {1, 3, 11}  # DLPack's numbers for ordinary and pinned memory.
_PER_THREAD_STREAM = 2


def precision_of(array: Array) -> str:
    """The precision in which to compute on an array: "single" for floats of 32 bits or fewer, or else "double"."""
    dtype = getattr(array, "dtype", "")
    name = str(getattr(dtype, "name", dtype)).removeprefix("torch.")
    if name in ("float16", "bfloat16", "float32", "complex32", "complex64"):
        return "single"
    return "single" if _is_from(array, "jax", "Array") and not sys.modules["jax"].config.jax_enable_x64 else "double"


class Axes:
    """Checks that the arrays of one call agree on the lengths of their named axes."""

    def __init__(self, **lengths: int) -> None:
        self.lengths = lengths

    def __getitem__(self, axis: str) -> int:
        return self.lengths[axis]

    def check(self, name: str, array: Array, *axes: str | int) -> None:
        """Raises ValueError unless the array has these axes. The first array to have a named axis sets its length."""
        shape = tuple(array.shape)
        wanted = [self.lengths.get(axis, axis) if isinstance(axis, str) else axis for axis in axes]
        if len(shape) != len(axes) or any(
            not isinstance(b, str) and a != b for a, b in zip(shape, wanted, strict=True)
        ):
            lengths = f" = {_listed(wanted)}" if wanted != list(axes) else ""
            raise ValueError(f"{name} has shape {shape}; expected {_listed(axes)}{lengths}")
        self.lengths.update({axis: n for axis, n in zip(axes, shape, strict=True) if isinstance(axis, str)})


def _listed(axes: Sequence[str | int]) -> str:
    return f"({', '.join(map(str, axes))}{',' if len(axes) == 1 else ''})"


class Place:
    """Where a call works and leaves its results: the library, device and stream of one of its arguments.

    This class is the place of NumPy's arrays, and of anything that NumPy can convert.
    """

    library = "NumPy"
    on_gpu = False
    holds_doubles = True
    stream: int | None = None

    def __init__(self, name: str, array: Array) -> None:
        self.name = name

    def take(self, value: Array, name: str, dtype: str, unit: Units = "") -> Array:
        """Returns an argument as a dense array of `dtype`, which is the same memory if it was one already.

        It keeps its own library. An array on the host is taken anywhere, and one on a GPU only by its own place.
        """
        value = in_unit(value, unit, name)
        own = _place_of_one(name, value)
        if own.on_gpu and not self.on_gpu:
            raise ValueError(f"{name} is on a GPU, but {self.name} is on the host; expected both on one device")
        if (own.on_gpu or is_traced(value)) and own.library != self.library:
            raise TypeError(
                f"{name} is an array of {own.library}, but {self.name} is of {self.library}; expected one kind"
            )
        return own._dense(value, dtype)

    def require_precision(self, precision: str) -> None:
        """Raises TypeError if this place cannot hold results of that precision."""
        if precision == "double" and not self.holds_doubles:
            raise TypeError(f'{self.name} is a JAX array, so double precision needs "jax_enable_x64"')

    def empty(self, shape: Shape, dtype: str) -> Array:
        """Returns a new array for the compiled module to fill."""
        return np.empty(shape, dtype)

    def give(self, array: Array) -> Array:
        """Returns a NumPy array as one of this place's kind, on its device."""
        return array

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function of the compiled module with the stream, and then the arguments."""
        return function(self.stream, *map(export, arguments))

    def compute(
        self, function: Callable[..., None], results: Sequence[tuple[Shape, str]], *arguments: Any
    ) -> list[Array]:
        """Returns new arrays of these shapes and dtypes, which the function takes after the arguments and fills."""
        arrays = [self.empty(shape, dtype) for shape, dtype in results]
        self.call(function, *arguments, *arrays)
        return arrays

    def _check_numbers(self, kind: str, found: object, dtype: str) -> None:
        """`kind` is NumPy's letter for the type that the array has."""
        is_complex = np.dtype(dtype).kind == "c"
        if kind not in ("biufc" if is_complex else "biuf"):
            raise TypeError(f"{self.name} has dtype {found}; expected {'complex' if is_complex else 'real'} numbers")

    def _dense(self, value: Array, dtype: str) -> Array:
        try:
            array = self._to_numpy(value)
        except (TypeError, ValueError, BufferError, RuntimeError) as error:
            raise TypeError(f"{self.name} cannot be read as an array: {error}") from error
        self._check_numbers(array.dtype.kind, array.dtype, dtype)
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])

    def _to_numpy(self, value: Array) -> Array:
        only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        return np.from_dlpack(value) if only_dlpack else np.asarray(value)


class _CuPyPlace(Place):
    library = "CuPy"
    on_gpu = True

    def __init__(self, name: str, array: Array) -> None:
        super().__init__(name, array)
        self._cupy, self._device = sys.modules["cupy"], array.device
        with self._device:
            stream = self._cupy.cuda.get_current_stream().ptr
        # The library's thread cannot name this thread's own stream, but the null stream is ordered with it.
        self.stream = 0 if stream == _PER_THREAD_STREAM else stream

    def empty(self, shape: Shape, dtype: str) -> Array:
        with self._device:
            return self._cupy.empty(shape, dtype)

    def give(self, array: Array) -> Array:
        with self._device:
            return self._cupy.asarray(array)

    def _dense(self, value: Array, dtype: str) -> Array:
        self._check_numbers(value.dtype.kind, value.dtype, dtype)
        with self._device:
            return value.astype(dtype, order="C", copy=False)

    def _to_numpy(self, value: Array) -> Array:
        return value.get()


class _TorchPlace(Place):
    library = "PyTorch"

    def __init__(self, name: str, array: Array) -> None:
        super().__init__(name, array)
        self._torch, self._device = sys.modules["torch"], array.device
        if array.device.type not in ("cpu", "cuda"):
            raise ValueError(f"{name} is on the device '{array.device}'; expected 'cpu' or 'cuda'")
        self.on_gpu = array.is_cuda
        if self.on_gpu:
            self.stream = self._torch.cuda.current_stream(array.device).cuda_stream

    def empty(self, shape: Shape, dtype: str) -> Array:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self._device)

    def give(self, array: Array) -> Array:
        return self._torch.as_tensor(array, device=self._device)

    def _dense(self, value: Array, dtype: str) -> Array:
        if value.requires_grad and self._torch.is_grad_enabled():
            raise TypeError(
                f"{self.name} requires a gradient, which this call would lose; use fringekit.torch, or detach()"
            )
        if value.layout != self._torch.strided or value.is_quantized:
            raise TypeError(f"{self.name} is a sparse or quantized tensor; expected a plain one")
        self._check_numbers("c" if value.is_complex() else "f", value.dtype, dtype)
        # A conjugated or negated view has its original's memory, and a flag that DLPack does not carry.
        return value.detach().to(getattr(self._torch, dtype)).resolve_conj().resolve_neg().contiguous()

    def _to_numpy(self, value: Array) -> Array:
        return value.numpy(force=True)


class _JaxPlace(Place):
    """JAX does not tell its stream to plain Python code, so a call waits for its work unless it is being traced."""

    library = "JAX"

    def __init__(self, name: str, array: Array) -> None:
        super().__init__(name, array)
        self._jax, self._device = sys.modules["jax"], None
        self.holds_doubles = self._jax.config.jax_enable_x64
        if is_traced(array):
            self.on_gpu = self._jax.default_backend() != "cpu"
            return
        if array.is_deleted():
            raise ValueError(f"{name} has been deleted or donated")
        if len(array.devices()) != 1:
            raise ValueError(f"{name} is spread over {len(array.devices())} devices; expected one")
        self.on_gpu = array.device.platform != "cpu"
        self._device = array.device if array.committed else None

    def empty(self, shape: Shape, dtype: str) -> Array:
        with self._jax.ensure_compile_time_eval():
            return self._jax.numpy.zeros(shape, self._held(dtype), device=self._device)

    def give(self, array: Array) -> Array:
        return self._jax.numpy.asarray(array, device=self._device)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if any(map(is_traced, arguments)):
            raise TypeError(f"a plan needs the values of {self.name} and its other arrays; make it outside jax.jit")
        return super().call(function, *arguments)

    def compute(
        self, function: Callable[..., None], results: Sequence[tuple[Shape, str]], *arguments: Any
    ) -> list[Array]:
        if not any(map(is_traced, arguments)):
            return super().compute(function, results, *arguments)

        from jax.experimental.buffer_callback import buffer_callback

        # As with JAX's own constants, a later change to a NumPy array must not reach the compiled function.
        arrays, with_arrays = split_jax_arrays([a.copy() if isinstance(a, np.ndarray) else a for a in arguments])

        def on_buffers(context: Any, outputs: list[Any], *inputs: Any) -> None:
            stream = None if outputs[0].__dlpack_device__()[0] in _HOST_DEVICES else context.stream
            given = with_arrays([buffer.__dlpack__() for buffer in inputs])
            function(stream, *map(export, given), *(buffer.__dlpack__() for buffer in outputs))

        shapes = [self._jax.ShapeDtypeStruct(shape, self._held(dtype)) for shape, dtype in results]
        return list(buffer_callback(on_buffers, shapes, vmap_method="sequential")(*arrays))

    def _held(self, dtype: str) -> str:
        """Unless its user asks for 64 bits, JAX holds floats in their place, which the compiled module widens."""
        return str(self._jax.dtypes.canonicalize_dtype(dtype))

    def _dense(self, value: Array, dtype: str) -> Array:
        is_float = self._jax.numpy.issubdtype(value.dtype, np.floating)
        self._check_numbers("f" if is_float else getattr(value.dtype, "kind", "O"), value.dtype, dtype)
        if value.dtype == self._held(dtype):
            return value
        with self._jax.ensure_compile_time_eval():
            return value.astype(self._held(dtype))


def _is_from(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_traced(value: object) -> bool:
    """Whether it stands for an array within one of JAX's transformations."""
    return _is_from(value, "jax.core", "Tracer")


def split_jax_arrays(values: Sequence[Any]) -> tuple[list[Array], Callable[[Sequence[Any]], list[Any]]]:
    """Returns the JAX arrays among the values, and a function that gives the values with others in their places."""
    places = [k for k, value in enumerate(values) if _is_from(value, "jax", "Array")]
    rest = [None if k in places else value for k, value in enumerate(values)]

    def with_arrays(arrays: Sequence[Any]) -> list[Any]:
        placed = dict(zip(places, arrays, strict=True))
        return [placed.get(k, value) for k, value in enumerate(rest)]

    return [values[k] for k in places], with_arrays


def _place_of_one(name: str, value: Array) -> Place:
    if _is_from(value, "cupy", "ndarray"):
        return _CuPyPlace(name, value)
    if _is_from(value, "torch", "Tensor"):
        return _TorchPlace(name, value)
    if _is_from(value, "jax", "Array"):
        return _JaxPlace(name, value)
    return Place(name, value)


def place_of(**arrays: Array) -> Place:
    """The place of the first array that is on a GPU, or else of the first that is not NumPy's, or else the host."""
    places = [_place_of_one(name, value) for name, value in arrays.items()]
    return max(places, key=lambda place: (place.on_gpu, place.library != "NumPy"))


def export(value: Any) -> Any:
    """Returns a dense array in the form that the compiled module takes, and any other value as it is."""
    if _is_from(value, "cupy", "ndarray"):
        return value.__dlpack__(stream=-1)  # The module orders the streams itself.
    if _is_from(value, "torch", "Tensor"):
        return sys.modules["torch"].utils.dlpack.to_dlpack(value)
    if _is_from(value, "jax", "Array"):
        return value.block_until_ready().__dlpack__()
    return value


def copy_of(value: Any) -> Any:
    """Returns an array of any kind, or a plain value, that a later change to the original does not reach."""
    if _is_from(value, "cupy", "ndarray"):
        with value.device:
            return value.copy()
    if _is_from(value, "torch", "Tensor"):
        return value.clone()
    return value if _is_from(value, "jax", "Array") else copy.deepcopy(value)


def take_frequencies(place: Place, axes: Axes, frequency_hz: Array, axis: str = "channel") -> Array:
    """Their values are checked only if that needs no wait for a GPU."""
    frequency_hz = place.take(frequency_hz, "frequency_hz", "float64", "Hz")
    axes.check("frequency_hz", frequency_hz, axis)
    if not (is_traced(frequency_hz) or place_of(frequency_hz=frequency_hz).on_gpu):
        values = to_numpy(frequency_hz)
        if (wrong := values[~(np.isfinite(values) & (values > 0))]).size:
            raise ValueError(f"frequency_hz holds {wrong[0]}; expected finite frequencies above 0")
    return frequency_hz


def to_numpy(array: Array) -> Array:
    """Returns an array of any kind as a NumPy array, which is a copy if it was on a GPU."""
    return _place_of_one("the array", array)._to_numpy(array)

import os

import pytest

from kinds import KINDS, make_kind

# JAX would take most of a GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(params=KINDS)
def kind(request):
    """Each library on each device. A test that parametrises this indirectly takes only some."""
    made = make_kind(request.param)
    if made.library != "jax":
        yield made
        return
    import jax

    jax.config.update("jax_enable_x64", True)
    with jax.default_device(made.device):
        yield made
    jax.config.update("jax_enable_x64", False)

"""Gets what a test needs from outside the checkout, or skips the test.

Each message here is one that tools/skips.py allows. Any other trouble, such as
a file that the model hub does not have, fails the test.
"""

from contextlib import contextmanager

import pytest
from gearshift import backend

from tools.models import catalogue
from tools.models.fetch import MissingSampleError, fetch
from tools.models.model import Export
from tools.process import UnreachableError

without_gpu = pytest.mark.skipif(
    backend.supports_device("CUDA"), reason="there is a GPU"
)


@contextmanager
def skip_if_unreachable():
    """Surrounds a download or an installation."""
    try:
        yield
    except UnreachableError as error:
        pytest.skip(str(error))


def require_samples(folder):
    if not folder.is_dir():
        pytest.skip(f"{folder} is missing; GEARSHIFT_SAMPLES may say where")
    return folder


def require_model(name):
    """The catalogue's model, with its file in the cache.

    Tests download models, but leave the slow exports to `./dev models`.
    """
    model = catalogue.find(name)
    base = catalogue.find(model.original or name)
    is_made = model.path.exists() and base.path.exists()
    if isinstance(base.source, Export) and not is_made:
        pytest.skip(f"`./dev models {name}` has not made it")
    try:
        with skip_if_unreachable():
            fetch(base)
            fetch(model)
    except MissingSampleError as error:
        pytest.skip(str(error))
    return model

"""The model that ships with the package. It has seen only rendered figures."""

from functools import cache
from importlib.resources import files

from crowdseg_dist.method.model import Model


@cache
def builtin_model() -> Model:
    data = files("crowdseg_dist.calibration").joinpath("builtin.npz").read_bytes()
    return Model.from_bytes(data, "the built-in model")

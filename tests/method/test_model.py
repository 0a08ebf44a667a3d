import io
import json

import numpy as np
import pytest

from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.method.model import Model


def altered(header=None, **arrays):
    stored = dict(np.load(io.BytesIO(builtin_model().to_bytes())))
    text = json.dumps(json.loads(stored["header"].tobytes()) | (header or {}))
    stored |= {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **stored)
    return buffer.getvalue()


def test_a_model_comes_back_as_it_was_saved():
    model = builtin_model()
    loaded = Model.from_bytes(model.to_bytes(), "door.npz")
    assert (loaded.id, loaded.size, loaded.note) == (model.id, model.size, model.note)
    np.testing.assert_equal(loaded.weights, model.weights)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "cut short, or another kind"),
        (lambda: builtin_model().to_bytes()[:5000], "cut short, or another kind"),
        (lambda: altered(weights_2=np.zeros((3, 3), np.float32)), "weights_2 has the wrong shape"),
        (lambda: altered(view=np.full((4, 2), np.nan, np.float32)), "view has the wrong shape"),
        (lambda: altered(votes=np.array([print], object)), "allow_pickle=False"),
        (lambda: altered(extra=np.zeros(5_000_000)), "more than 32 MB"),
        (lambda: altered({"size": {"slope": 1}}), "header is wrong"),
        (lambda: altered({"format_version": 2}), "format 2.*Upgrade"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(make, cause):
    with pytest.raises(CrowdsegError, match=f"door.npz.*{cause}"):
        Model.from_bytes(make(), "door.npz")

import pytest

from tests.support.archives import Archive, street_model
from tests.support.cluster import start_shared_ray


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "street.npz"
    path.write_bytes(street_model())
    return path


@pytest.fixture
def archive(tmp_path, model_file):
    """An empty archive in a folder, whose runs use the shared Ray."""
    start_shared_ray()
    (tmp_path / "videos").mkdir()
    return Archive(tmp_path / "videos", tmp_path / "out", model_file)

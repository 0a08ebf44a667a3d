"""The deployment files agree with each other and with the package."""

import re
from pathlib import Path

import pytest
import yaml

from crowdseg_dist import __version__
from crowdseg_dist.cli.main import parse

ROOT = Path(__file__).parents[2]


def documents(path):
    return list(yaml.safe_load_all((ROOT / "infra" / path).read_text()))


def test_compose_listens_on_loopback_and_has_no_default_secret():
    (compose,) = documents("compose/compose.yaml")
    services = compose["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert [port.partition(":")[0] for port in ports] == ["127.0.0.1"] * 2
    for service in services:
        for name, value in service["environment"].items():
            assert not re.search("KEY|TOKEN", name) or value.startswith(f"${{{name}:?")


def test_the_schedule_cannot_overlap_and_its_command_is_valid():
    (schedule,) = documents("kubernetes/nightly.yaml")
    assert schedule["spec"]["concurrencyPolicy"] == "Forbid"
    (container,) = schedule["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    arguments = parse([*container["command"][1:], *container["args"]])
    assert not arguments.detach
    cluster = documents("kubernetes/cluster.yaml")[-1]
    assert arguments.address == f"http://{cluster['metadata']['name']}-head-svc:8265"
    assert f"\nray=={cluster['spec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()


@pytest.mark.parametrize(
    "path",
    ["Dockerfile", "docs/deployment.md", *(str(path) for path in ROOT.glob("infra/*/*.yaml"))],
    ids=lambda path: Path(path).name,
)
def test_images_have_the_version_of_the_package(path):
    tags = re.findall(r"(?:crowdseg:|newTag: )(\d[\d.]*\d)", (ROOT / path).read_text())
    assert set(tags) == {__version__}

"""The report, in a real browser."""

import pyarrow as pa
import pytest

from crowdseg_dist.analytics.report import report
from crowdseg_dist.cli.main import main
from crowdseg_dist.regions import Regions
from tests.support.browser import chromium, wait_for_camera
from tests.support.tables import crowd, frames, person, write_frames
from tests.support.videos import write_numbered

NAME = '</script><img src=x onerror="document.title=1">&amp;'
PLACES = Regions(
    zones={"<b>lobby</b>": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]},
    lines={"entrance": [[0, 0.5], [1, 0.5]]},
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as session:
        yield session


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    """Hours from 09:00 UTC: busy, empty, frozen, nothing, a failed video, and one who walks in."""
    folder = tmp_path_factory.mktemp("report")
    options = {"fps": 1 / 1800, "camera": NAME, "video": "<i>a</i>.mp4"}
    morning = frames([crowd(1), crowd(3), [], [], "frozen", "frozen"], **options)
    walk = frames([[person(0.5, 0.3)], [person(0.5, 0.7)]], "2026-03-14T14:00Z", **options)
    failed = [("2026-03-14T13:00Z", "<u>bad</u>.mp4", "the file is empty")]
    write_frames(folder, morning, walk, failed=failed)
    write_numbered(folder / "videos/clip.mp4", frames=10, fps=25)
    clip = frames([crowd(2)] * 10, None, fps=25, camera="clip.mp4", video="clip.mp4")
    write_frames(folder, clip, source=folder / "videos")
    return folder


def open_page(browser, page):
    browser.get(page.as_uri())
    wait_for_camera(browser)


def trace(browser, chart, name=None):
    script = "return document.getElementById(arguments[0]).data"
    return next(each for each in browser.execute_script(script, chart) if each.get("name") == name)


def text(browser, selector):
    return browser.find_element("css selector", selector).text


def test_the_page_shows_counts_gaps_and_health_with_names_as_text(browser, output):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.select import Select

    page = output / "report.html"
    report(output, page, every="1h", timezone="Europe/Paris", regions={NAME: PLACES})
    open_page(browser, page)
    mean = trace(browser, "series", "mean")
    assert mean["x"][0].startswith("2026-03-14 10:00")
    assert mean["y"][::2] == [2, 0, None, None, None, 1]
    assert trace(browser, "series", "unusable")["y"][::2] == [0, 0, 1, 0, 1, 0]
    assert trace(browser, "series", "no frames")["y"][::2] == [0, 0, 0, 1, 0, 0]
    assert trace(browser, "heat")["z"] == [[None] * 10 + [2, 0, None, None, None, 1] + [None] * 8]
    walked = pa.array(trace(browser, "walk")["z"]).flatten().to_numpy().reshape(36, 48)
    assert divmod(walked.argmax(), 48) == (28, 4)  # feet at (0.1, 0.8)

    chart = browser.find_element("id", "series")
    first_bin = -chart.size["width"] * 3 // 8
    ActionChains(browser).move_to_element_with_offset(chart, first_bin, 0).click().perform()
    assert "mean 2, peak 3" in text(browser, "#lead")
    assert "Video <i>a</i>.mp4 at 0:30:00" in text(browser, "#lead")

    row = text(browser, "#health tbody tr")
    assert row.startswith(f"{NAME} 50.0% 1.00 3")
    assert all(f"{reason} 1 h" in row for reason in ("frozen", "failed", "no footage"))
    assert text(browser, "#failures tbody") == f"{NAME} <u>bad</u>.mp4 the file is empty"
    assert "<b>lobby</b>" in text(browser, "#walk")

    Select(browser.find_element("id", "place")).select_by_visible_text("entrance (line)")
    assert trace(browser, "series", "in")["y"][::2] == [0, 0, None, None, None, 1]
    assert "1 in and 0 out" in text(browser, "#series-note")

    browser.find_element("css selector", "[data-camera='1']").click()
    wait_for_camera(browser, 1)
    assert trace(browser, "series", "mean")["y"] == [2, 2]
    assert not browser.find_elements("css selector", "#walk .imagelayer image")

    assert browser.title == "People counts"
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_picture_is_there_on_request(browser, output):
    page = output / "pictures.html"
    flags = ["--camera", "clip.mp4", "--pictures", "--out", str(page)]
    assert main(["report", str(output), *flags]) == 0
    open_page(browser, page)
    assert browser.execute_script("return camera.picture").startswith("data:image/jpeg")
    assert browser.find_elements("css selector", "#walk .imagelayer image")


def test_each_camera_adds_little(tmp_path):
    def size_with(cameras):
        for number in cameras:
            write_frames(tmp_path, frames([crowd(number % 5)], camera=f"camera {number}"))
        report(tmp_path, tmp_path / "report.html", since="2026-01-01", until="2026-04-01")
        return (tmp_path / "report.html").stat().st_size

    one = size_with([0])
    assert one < 2_500_000
    assert (size_with(range(1, 11)) - one) / 10 < 3000


def test_a_wrong_name_or_an_empty_period_is_refused(output, capsys):
    assert main(["report", str(output), "--out", str(output / "job.toml")]) == 2
    assert main(["report", str(output), "--since", "2026-04-01"]) == 2
    assert "must end in .html\ncrowdseg: there are no frames in that" in capsys.readouterr().err

import pytest

from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.results.commit import Commit, commit_hour
from crowdseg_dist.results.keys import camera_key, hour_key, parse_hour_key
from crowdseg_dist.results.ledger import Ledger, Source, hour_span, read_ledger
from crowdseg_dist.results.records import CameraRecord
from crowdseg_dist.storage import ConflictError, open_store

HOUR = 492634

# As the first release stores them. They must open, and mean the same, in every later one.
LEDGER_1 = b"""{"format_version":1,"camera":"door","hour":492634,"clocked":true,"fingerprint":"f",
"reach":{"start_us":1,"stop_us":2},"sources":[{"video":"a.mp4","etag":"e","size":9,"named_us":5,
"start_us":5,"last_us":7,"period_us":2,"frames":2}],"models":["m"],"statuses":{"ok":2}}"""
RECORD_1 = b"""{"format_version":1,"camera":"door","clocked":true,"origin":{"source":"s3://b",
"layout":"frigate","timezone":null,"clock_offset_s":0.0},"models":[{"from_us":0,"id":"m",
"source":"footage","provisional":false,"note":""}],"purges":[{"start_hour":0,"stop_hour":5}]}"""


def ledger(videos):
    sources = tuple(Source(f"{'x' * 100}{n}.mp4", "etag", 1, 0, 0, 0, 1) for n in range(videos))
    fields = {"camera": "door", "hour": HOUR, "clocked": True, "fingerprint": "f"}
    return Ledger(format_version=1, reach=hour_span(HOUR), sources=sources, **fields)


def test_keys_never_change():
    assert hour_key("door", HOUR) == "frames/cam=door-lasodckuky/date=2026-03-14/10.parquet"
    assert parse_hour_key(hour_key("a/b=c", HOUR)) == (camera_key("a/b=c"), HOUR)
    assert len({camera_key(name).lower() for name in ("Door", "door", "dóor", "", "門")}) == 5
    assert len(camera_key("long/" * 500)) < 60


def test_stored_documents_of_the_first_format_open():
    assert Ledger.parse(LEDGER_1, "it").sources[0].stop_us == 9
    assert Ledger.parse(LEDGER_1, "it").rows == 2
    assert CameraRecord.parse(RECORD_1, "it").is_purged(4)
    with pytest.raises(CrowdsegError, match="newer crowdseg"):
        Ledger.parse(b'{"format_version": 2}', "it")


def test_a_commit_lands_only_on_the_file_that_it_was_planned_against(location):
    store = open_store(location)

    def stored():
        return read_ledger(store, store.find(hour_key("door", HOUR)))

    commit_hour(store, Commit(ledger(1), None, frozenset()))
    first = stored()
    with pytest.raises(ConflictError):
        commit_hour(store, Commit(ledger(2), None, frozenset()))
    commit_hour(store, Commit(ledger(3000), first.etag, frozenset()))  # a footer of two reads
    with pytest.raises(ConflictError):
        commit_hour(store, Commit(ledger(4), first.etag, frozenset({"a.mp4"})))
    assert (first.ledger, stored().ledger) == (ledger(1), ledger(3000))

import pytest

from crowdseg_dist.errors import UsageError
from crowdseg_dist.sheets import as_text_cell, from_text_cell, read_sheet


def read(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    rows = read_sheet(data, "f.csv", ["frame", "true_count"], ["note"], **options)
    return [(row.integer("frame"), row.number("true_count")) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "frame,true_count\n1,2.5\n7,0\n",
        "\ufeffframe,true_count\r\n1,2.5\r\n7,0",
        "frame,true_count\r1,2.5\r7,0\r",
        "sep=;\nframe;true_count\n1;2,5\n7;0\n",
        "Audit, by frame\n\n,,\n,Frame , True Count\n\n, 1 , 2.5\n,,\n,7.0,0\n,,\n",
        'TRUE-COUNT\tnote\tFRAME\n"2.5"\t"two,\nor so"\t1\n0\t\t7\n',
        "frame,true_count\n1,2.5\n# second day\nframe,true_count\n7,0\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(text):
    assert read(text) == [(1, 2.5), (7, 0)]


@pytest.mark.parametrize(
    "text", ["1,2.5,x\n7,0", "Labels\n1;2,5\n7;0", "1  2.5\n7 0", "frame,true count\n1,2.5\n7,0"]
)
def test_a_sheet_without_a_header(text):
    assert read(text, headerless=True) == [(1, 2.5), (7, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2", "needs a header row with the columns frame, true_count"),
        ("x\nframe,tru_count\n1,2", "line 2: the header has no true_count column: should 'tru_c"),
        ("frame,true_count,Frame\n1,2,3", "line 1: there are two frame columns"),
        ("frame,true_count\n\n1,2,5", "line 3: there are more cells than the header has"),
        ("frame;true_count\n1;1,234", "line 2: true_count '1,234' could be 1234 or 1.234"),
        ("frame;true_count\n1.000;1", "line 2: frame '1.000' is ambiguous"),
        ("frame,true_count\n1,nan", "line 2: true_count should be a plain number"),
        ("frame,true_count\n1.5,1", "line 2: frame should be a whole number"),
        ("frame,true_count\n1,", "line 2: true_count is empty"),
        ('frame,true_count,note\n1,2,"oops\n7,0,\n', "line 2: a quote is opened and never closed"),
        ("frame,true_count".encode("utf-16"), "is not UTF-8 text"),
        (b"PK\x03\x04", "is a workbook"),
    ],
)
def test_what_cannot_be_read_is_explained(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


@pytest.mark.parametrize("text", ["=1+1", "-door", "@x", "'quoted", "door"])
def test_text_stays_text_in_a_cell(text):
    assert not as_text_cell(text).startswith(("=", "-", "@"))
    assert from_text_cell(as_text_cell(text)) == text

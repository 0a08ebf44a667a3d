import json

import pytest

from crowdseg_dist.analytics.labels import MAX_LABELS_BYTES, LabelOptions, read_labels
from crowdseg_dist.errors import UsageError

MOT = "1,7,10.5,20,30,60,1\n1,8,100,20,30,60,0\n3,7,14,20,30,60,1\n"
EXPECTED = {
    0: ([[10.5, 20, 30, 60]], [7], [[100, 20, 30, 60]]),
    2: ([[14, 20, 30, 60]], [7], []),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "labels").write_bytes(text.encode())
        frames = read_labels(tmp_path / "labels", LabelOptions(**options)).by_frame(320, 240)
        return {
            number: (frame.boxes.tolist(), frame.ids.tolist(), frame.ignored.tolist())
            for number, frame in frames.items()
        }

    return read


def coco(names=("frame_000000.PNG", "frame_000002.PNG"), scale=1):
    def person(image, box, **more):
        return {"image_id": image, "category_id": 2, "bbox": [scale * v for v in box], **more}

    return {
        "images": [
            {"id": 50 + at, "file_name": name, "width": 320 * scale, "height": 240 * scale}
            for at, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "Person"}],
        "annotations": [
            person(50, [10.5, 20, 30, 60], attributes={"track_id": 7}),
            person(50, [100, 20, 30, 60], iscrowd=1),
            person(51, [14, 20, 30, 60], track_id=7),
            person(51, [200, 20, 90, 50], category_id=1),
        ],
    }


@pytest.mark.parametrize(
    "text",
    [
        MOT,
        "\ufeff" + MOT.replace("\n", "\r\n\r\n"),
        MOT.replace(",", ";").replace(".", ","),
        MOT.replace(",", " "),
        MOT.replace("\n", ",-1,-1,-1\n"),
        MOT.replace("\n", ",1,0.86\n"),
        "1,7,10.5,20,30,60,1,4.2,5,0\n1,8,100,20,30,60,0,1,1,0\n3,7,14,20,30,60,1,4.4,5,0\n",
        "Door camera\nFrame,ID,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT,
        "w,h,x,y,Score,frame,track\n30,60,10.5,20,1,1,7\n30,60,100,20,0,1,8\n30,60,14,20,1,3,7",
        MOT + MOT,
    ],
)
def test_mot_text_as_people_save_it(read, text):
    assert read(text) == EXPECTED


def test_a_detectors_unsure_boxes_are_left_out(read):
    text = "1,-1,10,20,30,60,0.9\n1,-1,50,20,30,60,0.3\n1,-1,90,20,30,60,-1\n"
    assert read(text) == {0: ([[10, 20, 30, 60], [90, 20, 30, 60]], [-1, -1], [])}
    assert len(read(text, min_score=0.2)[0][0]) == 3


def test_one_id_for_everybody_is_no_id(read):
    assert read("1,0,10,20,30,60\n1,0,50,20,30,60\n")[0][1] == [-1, -1]


def test_options_settle_numbering_and_class(read):
    text = "0,1,10,20,30,60,1,3,1\n0,2,50,20,90,50,1,1,1\n"
    assert read(text, first_frame=0, category="3") == {0: ([[10, 20, 30, 60]], [1], [])}
    assert list(read(coco(["f10.jpg", "f12.jpg"]), first_frame=1)) == [9, 11]


@pytest.mark.parametrize(
    "dataset", [coco(), coco(scale=2), coco(["cam2\\cam2_0001.jpg", "cam2/cam2_0003.jpg"])]
)
def test_coco_gives_what_mot_gives(read, dataset):
    assert read(dataset) == read("\ufeff" + json.dumps(dataset)) == EXPECTED


def test_coco_results_of_a_detector(read):
    results = [
        {"image_id": 0, "category_id": 1, "bbox": [10, 20, 30, 60], "score": 0.1},
        {"image_id": 4, "category_id": 1, "bbox": [14, 20, 30, 60], "score": 0.8},
    ]
    assert read(results) == {4: ([[14, 20, 30, 60]], [-1], [])}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        (MOT + "4,7,14,2O,30,60,1\n", "line 4: top should be a plain number"),
        (MOT + "4,7,14,20\n", "line 4: width is empty"),
        (MOT + "4,7,14,20,-30,60,1\n", "line 4: .* negative"),
        ("0,7,14,20,30,60,1\n", "line 1: .*--first-frame 0"),
        ("frame,id,x1,y1,x2,y2\n1,7,10,20,40,80\n", "line 1: the header has no"),
        ("1,7,0.1,0.2,0.1,0.3,1\n", "must be in pixels"),
        ("1,7,900,700,30,60,1\n", "outside the 320x240 picture"),
        ("1,-1,10,20,30,60,0.2\n", "no boxes of people .*--min-score"),
        ("1,1,10,20,30,60,1,3,1\n1,2,50,20,90,50,1,1,1\n", "--category: choose from '1', '3'"),
        ('{"images": [', "not valid JSON.*line 1"),
        ({"images": []}, "annotations: Field required"),
        ([{"image_id": 1, "bbox": [1, 2, 3]}], r"annotations\[0\].bbox"),
        (coco(["f10.jpg", "f12.jpg"]), "from 0 or 1"),
        (coco(["door.jpg", "hall.jpg"]), "which frame image 'door.jpg'"),
        (coco(["a/0.jpg", "b/0.jpg"]), "both frame 0"),
        (coco(["0.jpg"]), r"annotations\[2\]: no image"),
    ],
)
def test_a_wrong_or_ambiguous_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"gt\.txt"):
        read_labels(tmp_path / "gt.txt")
    with (tmp_path / "gt.txt").open("wb") as sparse:
        sparse.truncate(MAX_LABELS_BYTES + 1)
    with pytest.raises(UsageError, match="limit of 100 MB"):
        read_labels(tmp_path / "gt.txt")

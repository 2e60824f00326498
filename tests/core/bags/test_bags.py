import math
import shutil
import sqlite3
import struct
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import astuple
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.command import read_run, weedscout
from tests.support.foreign_bags import (
    OPTICAL,
    START_NS,
    STEP_NS,
    entry,
    header,
    image,
    info,
    link,
    odometry,
    transforms,
    write_bag,
)
from tests.support.pictures import draw_plants
from weed_core.bags.transforms import mounting_from, poses_around
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.mounting import Mounting
from weed_core.sources.opening import is_bag, open_source
from weed_core.sources.reading import read_ahead, read_frames
from weed_core.sources.v4l2_controls import CaptureSettings

BODY_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # as in every camera's URDF
DOWN = (0, math.sqrt(0.5), 0, math.sqrt(0.5))
MOUNT = (
    link("base_link", "camera_link", (0.4, 0.1, 0.8), DOWN),
    link("camera_link", OPTICAL, quaternion=BODY_TO_OPTICAL),
    link("base_link", "gps_link", (-0.3, 0.05, 1.0)),
)
MOUNTING = Mounting(0.8, 0.4, 0.1, 0, 90, 0, -0.3, 0.05)


def noise(index, side=8):
    return np.random.default_rng(index).integers(1, 256, (side, side, 3), np.uint8)


def drive(indices, topic="/cam/image", side=8):
    for index in indices:
        time_ns = START_NS + index * STEP_NS
        yield odometry("/wheels", time_ns - 1, x_m=index)
        yield image(topic, time_ns, noise(index, side))
        yield info("/cam/camera_info", time_ns)


def read(path, topics=()):
    source, faults = open_source(str(path), CaptureSettings(), topics=topics), []
    frames = list(read_ahead(read_frames(source, faults.append, threading.Event())))
    return source, frames, " ".join(map(str, faults))


def driven(frame):
    return [message.pose.pose.position.x for name, message in frame.messages if name == "odom"]


def assert_are_the_first(frames, count, side=8):
    assert [frame.stamp_ns for frame in frames] == [START_NS + i * STEP_NS for i in range(count)]
    assert all(np.array_equal(frame.pixels, noise(frame.index, side)) for frame in frames)


def storage_file(bag):
    return bag if bag.is_file() else next(bag.glob("*.[md]*[p3]*"))


@pytest.mark.parametrize("topic", ["/cam/image", "/cam/image/compressed"])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", mode) for mode in (None, "FILE", "MESSAGE", "STORAGE")]
    + [("sqlite3", mode) for mode in (None, "FILE", "MESSAGE")]
    + [("ros1", mode) for mode in (None, "BZ2", "LZ4")],
)
def test_every_format_gives_the_same(tmp_path, storage, compression, topic):
    last_ns = START_NS + 5 * STEP_NS
    entries = [
        *drive(range(3), topic),
        entry("/ublox/fix", "NavSatFix", last_ns, "gps_link", latitude=-33.5),
        entry("/air", "Temperature", last_ns + 1, temperature=21.5),
        entry("/imu", "Imu", last_ns + 2),
        transforms(*MOUNT),
    ]
    bag = write_bag(tmp_path / "a", entries, storage, compression)
    source, frames, faults = read(bag.rename(bag.with_stem("row #1? 50%")))
    assert_are_the_first(frames, 3)
    assert (faults, source.warning, source.length, frames[0].frame_id) == ("", "", 3, OPTICAL)
    assert [[name for name, _ in frame.messages] for frame in frames] == [
        ["odom", "camera/camera_info", "odom"],
        ["camera/camera_info", "odom"],
        ["camera/camera_info", "gps/fix", "sensors/temperature"],
    ]
    last = dict(frames[-1].messages)
    assert (last["camera/camera_info"].k[0], last["gps/fix"].latitude) == (400, -33.5)
    assert astuple(source.mounting) == pytest.approx(astuple(MOUNTING))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_messages_written_topic_by_topic_come_in_time(tmp_path, storage):
    _, frames, _ = read(write_bag(tmp_path / "a", sorted(drive(range(3))), storage))
    assert [driven(frame) for frame in frames] == [[0, 1], [2], []]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_is_named_by_its_folder_its_metadata_or_its_file(tmp_path, storage):
    bag = write_bag(tmp_path / "a", drive(range(2)), storage)
    for name in (bag, bag / "metadata.yaml", storage_file(bag)):
        assert is_bag(name)
        assert_are_the_first(read(name)[1], 2)


def test_photos_are_no_bag_and_load_no_reader(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), noise(0))
    (tmp_path / "stray.mcap").touch()
    assert not any(map(is_bag, (tmp_path, tmp_path / "a.png", tmp_path / "absent.bag")))
    code = "import sys, weed_core.sources.opening; sys.exit('rosbags.rosbag2' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_split_files_are_read_in_order_and_a_missing_one_is_named(tmp_path):
    (bag := tmp_path / "split").mkdir()
    for index, number in enumerate((2, 9, 10)):
        part = write_bag(tmp_path / str(number), drive([index]))
        storage_file(part).rename(bag / f"split_{number}.mcap")
    (bag / "._split_2.mcap").write_text("macOS")
    source, frames, faults = read(bag)
    assert_are_the_first(frames, 3)
    assert not faults
    assert "no usable metadata.yaml" in source.warning
    listing = "rosbag2_bagfile_information: {relative_file_paths: [split_2.mcap, split_3.mcap]}"
    (bag / "metadata.yaml").write_text(listing)
    assert "split_3.mcap is missing" in read(bag)[2]


def test_an_old_bag_has_no_message_definitions(tmp_path):
    bag = write_bag(tmp_path / "a", drive(range(2)), "sqlite3")
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.executescript(
            "DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata;"
            "ALTER TABLE topics DROP COLUMN type_description_hash"
        )
    assert_are_the_first(read(bag)[1], 2)


def test_bad_images_lose_no_other_message(tmp_path):
    entries = list(drive(range(5)))
    entries[1] = image("/cam/image", START_NS, noise(0), step=5)
    for index in (2, 4):
        entries[3 * index + 1] = (*entries[3 * index + 1][:3], b"\0\1\0\0cut")
    entries.append((*odometry("/wheels", START_NS + 9 * STEP_NS)[:3], b"\0\1\0\0cut"))
    source, frames, faults = read(write_bag(tmp_path / "a", entries))
    assert [(frame.index, driven(frame)) for frame in frames] == [(1, [0, 1, 2, 3]), (3, [4])]
    assert all(f"frame {index} of" in faults for index in (0, 2, 4))
    assert "damaged messages on /wheels" in source.warning


def test_the_header_gives_the_stamp_unless_it_is_zero(tmp_path):
    entries = [
        image("/image", START_NS, noise(0), **header(START_NS - 7)),
        image("/image", START_NS + 5, noise(1), **header(0)),
    ]
    _, frames, _ = read(write_bag(tmp_path / "a", entries))
    assert [frame.stamp_ns - START_NS for frame in frames] == [-7, 5]


def bag_of_topics(path, names):
    def message(name):
        if "odom" in name:
            return odometry(name, START_NS)
        if name.endswith("camera_info"):
            return info(name, START_NS)
        return image(name, START_NS, noise(0), encoding="16UC1" if "range" in name else "bgr8")

    return write_bag(path, map(message, names.split()))


@pytest.mark.parametrize(
    ("chosen", "others", "preferred"),
    [
        ("/r/camera/image_raw /r/odom", "/rear/image /zed/odom /odometry/filtered", ()),
        ("/usb/image", "/camera/image_enhanced /r/weeds/image_annotated/compressed", ()),
        ("/depthai/rgb/image /depthai/rgb/camera_info", "/d/depth/image /d/camera_info /range", ()),
        ("/rgb/image", "/depth/image /depth/camera_info", ()),
        ("/cam/image /cam/camera_info", "/cam/image/compressed /x/camera_info", ()),
        ("/b/image/compressed /b/camera_info", "/a/image /a/camera_info", ["b/image/compressed"]),
        ("/b/camera/image_raw /b/odom", "/a/camera/image_raw /a/odom", ["/b/camera/image_raw"]),
        ("/image /odometry/filtered", "/odom", [" /odometry/filtered", ""]),
    ],
)
def test_topics_are_chosen(tmp_path, chosen, others, preferred):
    source, _, _ = read(bag_of_topics(tmp_path / "a", f"{others} {chosen}"), preferred)
    assert [topic.name for topic in source.topics.values()] == chosen.split()


@pytest.mark.parametrize(
    ("names", "preferred", "words"),
    [
        ("/left/image /right/image", (), "/left/image, /right/image.*--topic.*bag_topics"),
        ("/image /a/odom /b/odom", (), r"for odom \(/a/odom, /b/odom\)"),
        ("/odom /weeds/image_annotated /range", (), "no camera images: it holds /odom, /range"),
        ("/image", ["/imgae"], "no messages on /imgae: it holds /image"),
    ],
)
def test_a_doubt_about_topics_is_the_users_to_settle(tmp_path, names, preferred, words):
    with pytest.raises(WeedscoutError, match=words):
        read(bag_of_topics(tmp_path / "a", names), preferred)


def quaternion(axis, angle_deg):
    half = math.radians(angle_deg) / 2
    return (*(math.sin(half) * np.eye(3)[axis]), math.cos(half))


def as_message(value):
    if not isinstance(value, dict):
        return value
    return SimpleNamespace(**{name: as_message(part) for name, part in value.items()})


def mounting_of(links, base="base_link", camera=OPTICAL):
    return mounting_from(poses_around(camera, map(as_message, links)), base, camera, "gps_link")


angles = st.floats(-180, 180)


@given(angles, angles | st.floats(89.999, 90.001) | st.sampled_from([90.0, -90.0]), angles)
def test_any_mounting_survives_the_transforms(roll, pitch, yaw):
    found = mounting_of(
        [
            link("roll", OPTICAL, quaternion=BODY_TO_OPTICAL),
            link("/base_link", "yaw", (0.4, -0.1, 0.8), quaternion(2, yaw)),
            link("pitch", "roll", quaternion=quaternion(0, roll)),
            link("yaw", "pitch", quaternion=quaternion(1, pitch)),
        ]
    )
    expected = Mounting(0.8, 0.4, -0.1, roll, pitch, yaw)
    assert found.base_from_optical == pytest.approx(expected.base_from_optical, abs=1e-6)
    assert astuple(found)[:3] == pytest.approx((0.8, 0.4, -0.1))


def test_height_is_from_the_ground_and_offsets_from_the_odometrys_frame():
    links = [*MOUNT, link("base_footprint", "base_link", (0.1, 0, 0.2))]
    assert astuple(mounting_of(links))[:2] == pytest.approx((1.0, 0.4))
    assert astuple(mounting_of(links, base=""))[:2] == pytest.approx((1.0, 0.5))
    assert mounting_of(MOUNT, base="base_footprint") == MOUNTING


@pytest.mark.parametrize(
    ("links", "frames"),
    [
        (MOUNT, {"camera": "camera_link"}),
        (MOUNT, {"camera": "elsewhere"}),
        (MOUNT, {"base": "t265_pose"}),
        (MOUNT, {"base": "camera_link"}),
        ([link("base_link", "camera_link", (0, 0, -1), DOWN), MOUNT[1]], {}),
        ([link("base_link", "camera_link", (0, 0, 1), (0, 0, 0, 0)), MOUNT[1]], {}),
        ([link("base_link", "camera_link", (math.nan, 0, 1), DOWN), MOUNT[1]], {}),
        ([link(OPTICAL, "a"), link("a", OPTICAL)], {}),
    ],
)
def test_no_mounting_is_better_than_a_wrong_one(links, frames):
    with pytest.raises(WeedscoutError, match="/tf_static"):
        mounting_of(links, **frames)


def test_another_robots_transforms_are_not_used(tmp_path):
    other = transforms(link("base_link", "camera_link", (0, 0, 2), DOWN), topic="/b/tf_static")
    entries = [transforms(*MOUNT, topic="/a/tf_static"), other, *drive([0], "/a/image")]
    assert read(write_bag(tmp_path / "a", entries))[0].mounting.camera_height_m == 0.8


SIDE, COUNT = 200, 20  # several chunks, and images that span pages


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder, entries = tmp_path_factory.mktemp("whole"), list(drive(range(COUNT), side=SIDE))
    kinds = {
        "mcap": ("mcap", None),
        "chunks": ("mcap", "STORAGE"),
        "packed": ("mcap", "FILE"),
        "sqlite3": ("sqlite3", None),
        "ros1": ("ros1", None),
        "lz4": ("ros1", "LZ4"),
    }
    return {name: storage_file(write_bag(folder / name, entries, *k)) for name, k in kinds.items()}


@pytest.mark.parametrize("zeros", [False, True], ids=["cut", "zero-filled"])
@pytest.mark.parametrize("kind", ["mcap", "chunks", "packed", "sqlite3", "ros1", "lz4"])
@pytest.mark.parametrize("count", [3, 12, COUNT - 1])
def test_a_power_cut_loses_no_whole_image(tmp_path, whole, kind, zeros, count):
    content = whole[kind].read_bytes()
    # Noise is stored as it is, also in a compressed file.
    middle = noise(count, SIDE).tobytes()[SIDE * SIDE :]
    end = max(content.find(middle[start : start + 16]) for start in (0, 32)) // 4096 * 4096
    left = content[:end] + bytes(len(content) - end if zeros else 0)
    (path := tmp_path / whole[kind].name).write_bytes(left)
    _, frames, faults = read(tmp_path)
    is_compressed = kind in ("chunks", "packed", "lz4")  # which loses the block that was cut
    assert count - is_compressed <= len(frames) <= count
    assert_are_the_first(frames, len(frames), SIDE)
    assert "cut short or damaged" in faults
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], left)


def test_sqlite_rows_outlive_the_pages_that_lead_to_them(tmp_path):
    path = storage_file(write_bag(tmp_path / "a", drive(range(600), side=30), "sqlite3"))
    content = path.read_bytes()
    path.write_bytes(content[: content.index(noise(200, 30).tobytes()) // 4096 * 4096])
    assert_are_the_first(read(path)[1], 200, 30)


def test_sqlites_topics_may_lie_after_their_messages(tmp_path):
    late = [entry(f"/{'long' * 50}{n}", "Imu", START_NS + 3 * STEP_NS) for n in range(30)]
    entries = [*drive(range(3), side=30), *late, *drive(range(3, 30), side=30)]
    path = storage_file(write_bag(tmp_path / "a", entries, "sqlite3"))
    content = path.read_bytes()
    path.write_bytes(content[: content.index(noise(20, 30).tobytes()) // 4096 * 4096])
    assert_are_the_first(read(path)[1], 20, 30)


def test_a_hole_in_a_database_loses_only_its_image(tmp_path, whole):
    content = bytearray(whole["sqlite3"].read_bytes())
    start = content.index(noise(5, SIDE).tobytes()[SIDE * SIDE :][:16]) // 4096 * 4096
    content[start : start + 4096] = bytes(4096)
    (tmp_path / "a.db3").write_bytes(content)
    _, frames, faults = read(tmp_path / "a.db3")
    assert [(f.stamp_ns - START_NS) // STEP_NS for f in frames] == [*range(5), *range(6, COUNT)]
    assert "a.db3 is cut short or damaged" in faults


def test_messages_in_sqlites_log_are_read_and_left_there(tmp_path):
    bag = write_bag(tmp_path / "a", drive(range(2)), "sqlite3")
    with closing(sqlite3.connect(storage_file(bag), isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; INSERT INTO messages (topic_id, timestamp, data) "
            f"SELECT topic_id, timestamp + {2 * STEP_NS}, data FROM messages"
        )
        cut = shutil.copytree(bag, tmp_path / "cut")
    before = {path: path.read_bytes() for path in cut.iterdir()}
    assert len(read(cut)[1]) == 4
    assert {path: path.read_bytes() for path in cut.iterdir()} == before


@pytest.mark.parametrize("compression", [None, "LZ4", "BZ2"])
def test_a_ros1_bag_that_was_never_closed(tmp_path, compression):
    content = bytearray(
        write_bag(tmp_path / "a", drive(range(3)), "ros1", compression).read_bytes()
    )
    content[(at := content.index(b"index_pos=") + 10) : at + 8] = bytes(8)
    at = 4096 + 13 + 4 + struct.unpack_from("<I", content, 4096 + 13)[0]  # the chunk's size
    end = at + 4 + struct.unpack_from("<I", content, at)[0]
    content[at : at + 4] = bytes(4)
    (tmp_path / "b.bag.active").write_bytes(content[:end])
    assert_are_the_first(read(tmp_path / "b.bag.active")[1], 3)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder, entries = tmp_path_factory.mktemp("small"), [*drive(range(3)), transforms(*MOUNT)]
    return [storage_file(write_bag(folder / s, entries, s)) for s in ("mcap", "sqlite3", "ros1")]


@settings(max_examples=150, deadline=None)
@given(st.data())
def test_any_damage_gives_frames_or_one_plain_message(small, data):
    original = data.draw(st.sampled_from(small))
    content = bytearray(original.read_bytes())
    places = st.sampled_from(np.flatnonzero(content).tolist())
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=4)):
        content[place] = value
    path = original.with_stem("damaged")
    path.write_bytes(content[: data.draw(st.none() | places)])
    try:
        _, frames, _ = read(path)
    except WeedscoutError as error:
        assert str(path) in str(error)
    else:
        assert all(frame.pixels.shape[2] == 3 for frame in frames)


def test_scan_reads_a_bag(tmp_path, colour_model):
    entries = [image("/image", START_NS + i * STEP_NS, draw_plants(2)) for i in range(2)]
    bag = write_bag(tmp_path / "a", entries)
    weedscout("scan", bag, "--out", tmp_path / "run", "--model", colour_model)
    assert [len(line["detections"]) for line in read_run(tmp_path / "run")] == [2, 2]

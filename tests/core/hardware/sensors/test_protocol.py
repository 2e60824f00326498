import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.hardware.sensors.lines import line
from tests.support.data import ROOT
from weed_core.hardware.sensors.protocol import MAX_LINE_BYTES, Line, Parser

GOOD = line("21.50,50.00,1200.0")
PARSED = Line((21.5, 0.5, 1200), "")
NOISE = st.lists(st.binary(max_size=100) | st.sampled_from([b"$WS1,", b"*", b"\n", GOOD[:-5]])).map(
    b" ".join
)


@given(st.floats(-40, 125), st.floats(0, 100), st.floats(0, 200_000))
def test_any_plausible_reading_arrives(temperature_c, percent, lx):
    [parsed] = Parser().feed(line(f"{temperature_c:.2f},{percent:.2f},{lx:.2f}"))
    assert parsed.reading == pytest.approx((temperature_c, percent / 100, lx), abs=0.0051)
    assert parsed.fault == ""


@given(st.lists(NOISE, max_size=4), st.integers(1, 100))
def test_each_good_line_is_found_in_any_noise_however_the_stream_is_cut(noises, size):
    stream = b"".join(noise + GOOD for noise in noises)
    whole, pieces = Parser(), Parser()
    found = [p for at in range(0, len(stream), size) for p in pieces.feed(stream[at : at + size])]
    assert found == whole.feed(stream) == [PARSED] * len(noises)
    assert pieces.bad_lines == whole.bad_lines >= sum(bool(n.strip(b"\r\n")) for n in noises)


@given(st.integers(0, len(GOOD) - 3), st.binary(max_size=3))
def test_a_damaged_line_is_counted_and_gives_no_other_reading(at, instead):
    parser = Parser()
    found = parser.feed(GOOD[:at] + instead + GOOD[at + 1 :])
    assert found == [PARSED] or (found == [] and parser.bad_lines)


@given(st.lists(st.text("0123456789.-+e nainf_", max_size=12), min_size=3, max_size=3))
def test_any_field_is_plausible_or_missing_with_a_reason(fields):
    [(reading, fault)] = Parser().feed(line(",".join(fields)))
    for value, (low, high) in zip(reading, [(-40, 125), (0, 1), (0, 200_000)], strict=True):
        assert value is None or low <= value <= high
    assert bool(fault) == (None in reading)


@pytest.mark.parametrize(
    ("fields", "reading", "fault"),
    [
        ("0,0,0", (0, 0, 0), "$"),
        ("-45.00,100.01,5", (None, None, 5), "no temperature or humidity reading: .* impossible"),
        ("20,50,-1", (20, 0.5, None), "no light reading: .* impossible"),
        (",-nan,inf", (None, None, None), "no temperature or humidity or light .* no number"),
        ("stuck,stuck,absent", (None, None, None), "no temp.* held low.* no light .* not answer"),
    ],
)
def test_what_is_missing_is_named(fields, reading, fault):
    [parsed] = Parser().feed(line(fields))
    assert parsed.reading == reading
    assert re.match(fault, parsed.fault)


@pytest.mark.parametrize("text", [GOOD.replace(b"\r", b""), GOOD[:-10] + GOOD[-10:].lower()])
def test_bare_newlines_and_small_hex_digits_are_taken(text):
    assert Parser().feed(text) == [PARSED]


@pytest.mark.parametrize("fields", ["1,2", "1,2,3,4", "21,5,50,0,1200,0"])
def test_another_number_of_fields_is_a_bad_line(fields):
    parser = Parser()
    assert (parser.feed(line(fields)), parser.bad_lines) == ([], 1)


def test_the_length_limit_is_exact_and_endless_noise_is_counted():
    longest = "1,2,3." + "0" * (MAX_LINE_BYTES - len(line("1,2,3.").strip()))
    parser = Parser()
    assert len(parser.feed(line(longest))) == 1
    assert (parser.feed(line(longest + "0")), parser.bad_lines) == ([], 1)
    parser.feed(b"\xff" * 10_000)
    assert parser.bad_lines > 100


def test_another_version_is_named_and_not_read():
    [parsed] = Parser().feed(line("1,2,3", version=2))
    assert parsed.reading is None
    assert "protocol 2, not 1" in parsed.fault


def test_the_manuals_c_prints_the_manuals_line(tmp_path):
    manual = (ROOT / "docs" / "reference" / "telemetry.md").read_text()
    [code] = re.findall(r"```c\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "a.c").write_text(code + 'int main(void) { report("21.50,55.20,absent"); }')
    subprocess.run(["cc", "a.c"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"])
    assert printed.decode().strip() in manual
    assert Parser().feed(printed)[0].reading == (21.5, pytest.approx(0.552), None)

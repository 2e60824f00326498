import shutil

import pytest

from tests.firmware.conftest import FIRMWARE, running
from weed_core.common.errors import WeedscoutError
from weed_sim.board import SimulatedBoard


def edited_firmware(folder, name, old, new):
    shutil.copytree(FIRMWARE, folder)
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    return folder


@pytest.mark.parametrize("lx", [1, 100_000])
def test_a_line_comes_each_second_and_the_watchdog_is_fed(rig, lx):
    simulated = rig.simulated
    simulated.weather.illuminance_lx = lx
    resets, start_ms, lines = simulated.resets, simulated.now_ms, simulated.lines
    rig.run(20)
    assert simulated.resets == resets
    assert (simulated.now_ms - start_ms) / 1000 == pytest.approx(simulated.lines - lines, abs=2)


def test_a_hung_board_is_reset_and_found_again(rig):
    resets = rig.simulated.resets
    rig.simulated.frozen = True
    rig.run_until(lambda: rig.simulated.resets > resets)
    assert rig.run().temperature_c == 21
    assert rig.simulated.resets == resets + 1


def test_ctrl_c_and_echo_from_the_host_change_nothing(rig):
    resets = rig.simulated.resets
    rig.simulated.usb.path.write_bytes(b"\x03\x03\x04$WS1,21.00,55.00,39999.6*00000000\r\n")
    assert rig.run(10).temperature_c == 21
    assert rig.simulated.resets == resets


def test_a_program_that_has_ended_at_the_repl_starts_again(interpreter, tmp_path):
    firmware = edited_firmware(tmp_path / "firmware", "main.py", "kbd_intr(-1)", "kbd_intr(3)")
    with running(firmware, tmp_path / "port", interpreter) as rig:
        rig.run()
        rig.simulated.usb.path.write_bytes(b"\x03")
        rig.run_until(lambda: rig.simulated.resets)
        assert rig.run().temperature_c == 21


def test_a_file_that_does_not_load_ends_in_a_reset(interpreter, tmp_path):
    firmware = edited_firmware(tmp_path / "firmware", "sht.py", "def ", "de ")
    with running(firmware, tmp_path / "port", interpreter) as rig:
        rig.run_until(lambda: rig.simulated.resets)
        assert rig.printed == []


def test_a_folder_without_firmware_is_refused(tmp_path):
    with pytest.raises(WeedscoutError, match=r"has no main\.py"):
        SimulatedBoard(tmp_path, tmp_path / "port")

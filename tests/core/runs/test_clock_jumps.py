"""A computer with no battery for its clock learns the time in mid-drive."""

from types import SimpleNamespace as Message

import numpy as np
import pytest

from tests.support.drives import Robot, header, scatter
from weed_core.runs.reading import read_survey
from weed_sim.earth import FieldSite
from weed_tools.export.merging import merge
from weed_tools.export.report.plots import plot_sensors

YEAR_S = 365 * 86400


def drive(folder, site, jump_s):
    folder.mkdir()
    robot = Robot(scatter(8), folder, site)
    for second in range(9):
        if second == 4:
            robot.stamp_ns += round(jump_s * 1e9)
            if jump_s < -1:
                robot._ids = {}  # the pipeline then follows plants anew
        reading = Message(header=header(robot.stamp_ns), temperature=float(second))
        robot.mapper.receive("sensors/temperature", reading)
        robot.drive(1)
    robot.mapper.close()
    return robot, read_survey(folder, description={})


@pytest.mark.parametrize("site", [FieldSite(52, 5.6, 30), None], ids=["GNSS", "odometry"])
@pytest.mark.parametrize("jump_s", [5 * YEAR_S, 3600, 2, -0.5, -1, -3, -3600, -5 * YEAR_S])
def test_a_jump_loses_no_plant_ground_or_reading(tmp_path, site, jump_s):
    _, steady = drive(tmp_path / "steady", site, 0)
    robot, jumped = drive(tmp_path / "jumped", site, jump_s)
    # A row that is first counted in the one frame without a pose, and then gets new ids.
    assert 0 <= len(robot.published) - len(robot.plants) <= (6 if jump_s < -1 else 0)
    # Readings are thinned to one a second, by their stamps.
    kept = [second for second in range(9) if second != 4 or abs(jump_s + 1) >= 1]
    assert jumped.sensors["temperature"][:, 1].tolist() == kept
    assert plot_sensors([jumped])

    wanted, found = (merge([run]).plants.position for run in (steady, jumped))
    assert len(found) == len(wanted) == len(robot.plants)
    assert np.linalg.norm(found[:, None] - wanted, axis=2).min(axis=0).max() < 0.03

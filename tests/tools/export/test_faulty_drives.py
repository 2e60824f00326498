"""From drives with random mixtures of faults to their prescriptions."""

import cmath
import math

import numpy as np
import pytest
import shapely

from tests.support.faulty_drives import PLANE, FaultyRobot
from weed_tools.export.merging import merge
from weed_tools.export.prescription.doses import CLEAN, SPRAY, prescribe
from weed_tools.export.prescription.plan import read_plan

ROWS, LENGTH_M, DURATION_S, WEEDY_CELLS = 3, 14, 52, 4
PLAN = """\
boundary: field.geojson
section_width_m: 1
unseen_rate_l_ha: 80
thresholds:
  - plants_per_m2: 5
    rate_l_ha: 150
"""


def add_faults(robot, random):
    def periods(most, longest_s):
        starts_s = random.uniform(-2, DURATION_S, random.integers(most + 1))
        return [(start_s, start_s + random.uniform(0.1, longest_s)) for start_s in starts_s]

    def offset(least_m, most_m):
        length_m = math.exp(random.uniform(math.log(least_m), math.log(most_m)))
        return cmath.rect(length_m, random.uniform(0, math.tau))

    def shift(by):
        return lambda seconds, position: position + by

    def drift(by):
        return lambda seconds, position: position + by * seconds

    changes = [(period, shift(offset(0.3, 1000))) for period in periods(3, 8)]
    changes += [(period, drift(offset(0.3, 2))) for period in periods(1, 4)]
    changes += [(period, lambda _, position: position + offset(0.5, 9)) for period in periods(1, 3)]
    outages, spoilt = periods(2, 8), periods(3, 4)

    def false_fix(seconds, position):
        for (start_s, end_s), change in changes:
            if start_s <= seconds < end_s:
                position = change(seconds - start_s, position)
        return None if any(start_s <= seconds < end_s for start_s, end_s in outages) else position

    def jump():
        robot.believed += offset(0.3, 100)
        robot.believed_yaw += random.choice([0, random.uniform(-3, 3)])

    robot.false_fix = false_fix
    robot.is_spoilt = lambda seconds: any(start_s <= seconds < end_s for start_s, end_s in spoilt)
    robot.events = {start_s: jump for start_s, _ in periods(2, 1)}
    fix_error_s = random.choice([0, offset(0.1, 1e6).real])
    odometry_error_s = random.choice([0, 0, random.choice([-1, 1]) * abs(offset(0.5, 1e6))])
    robot.clock_errors_s = {"gps/fix": lambda _: fix_error_s, "odom": lambda _: odometry_error_s}


def states_at(folder, survey, positions):
    """Of the prescription's cells."""
    corners = np.array([(-3, -3), (LENGTH_M + 3, -3), (LENGTH_M + 3, ROWS + 2), (-3, ROWS + 2)])
    (folder / "field.geojson").write_text(
        shapely.to_geojson(shapely.Polygon(PLANE.to_lon_lat(corners)))
    )
    (folder / "plan.yaml").write_text(PLAN)
    found = prescribe(merge([survey]), read_plan(folder / "plan.yaml"))
    degrees = PLANE.to_lon_lat(np.c_[positions.real, positions.imag])
    x, y = found.limits.plane.from_lon_lat(degrees).astype(int).T
    return [found.doses[code].state for code in found.codes[y, x]]


def drive(folder, seed):
    random = np.random.default_rng(seed)
    # A few cells are full of weeds, and each of the others has one.
    cells = np.array([x + 1j * y for x in range(1, LENGTH_M - 1) for y in range(ROWS)])
    weedy, others = np.split(random.permutation(cells), [WEEDY_CELLS])
    steps = np.linspace(0.05, 0.95, 5)
    patches = weedy[:, None, None] + steps[:, None] + 1j * steps
    weeds = np.r_[patches.ravel(), others + 0.5 + 0.2j]
    noise_m, slip = random.choice([0.015, 0.015, 0.015, 0.3]), random.uniform(0.01, 0.08)
    robot = FaultyRobot(weeds, folder, seed, noise_m, slip, random.uniform(-0.003, 0.003))
    robot.fix_sigma_m = 0.015
    add_faults(robot, random)
    return robot, robot.survey_rows(ROWS, LENGTH_M), weedy + 0.5 + 0.5j


@pytest.mark.parametrize("seed", range(12))
def test_plants_lie_within_their_uncertainty_and_no_weedy_cell_is_clean(tmp_path, seed):
    robot, survey, weedy = drive(tmp_path, seed)
    assert len(survey.plants.id) >= len(robot.plants) / 2
    assert np.mean(robot.errors_m(survey) <= 3 * survey.plants.uncertainty_m) >= 0.9
    states = states_at(tmp_path, survey, weedy)
    assert CLEAN not in states
    assert SPRAY in states

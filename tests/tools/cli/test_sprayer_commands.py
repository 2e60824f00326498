import json
import shutil
from dataclasses import replace

import pytest
import shapely

from tests.support.command import failure, weedscout
from tests.support.spraying import BOOM, SprayedDrive, mat
from tests.tools.export.spraying import FIELD, on_earth, save
from weed_core.common.errors import WeedscoutError
from weed_core.spraying.area import read_area
from weed_sim.valves import SimulatedValves
from weed_tools.calibration.valve_delays import fit_delays


def test_the_area_keeps_out_of_the_plans_zones_and_expires_with_them(tmp_path):
    pond, plan, out = shapely.box(4, 3, 6, 5), tmp_path / "plan.yaml", tmp_path / "area.geojson"
    save(tmp_path / "farm.geojson", shapely.box(20, 0, 24, 4), FIELD)
    save(tmp_path / "pond.kml", pond)
    plan.write_text("boundary: farm.geojson\nno_spray: pond.kml\nno_spray_buffer_m: 1\n")
    assert "1 unvisited field" in weedscout("sprayer", "area", plan, "--out", out).stderr
    shell, *holes = read_area(out)
    allowed, planned = shapely.Polygon(shell, holes), on_earth(FIELD - pond.buffer(1))
    assert planned.contains(allowed)
    assert allowed.area > 0.97 * planned.area

    assert "input" in failure("sprayer", "area", plan, "--out", plan, "--overwrite")
    (tmp_path / "pond.kml").unlink()
    save(tmp_path / "pond.kml", pond.buffer(1))
    with pytest.raises(WeedscoutError, match=r"older than pond\.kml"):
        read_area(out)


def test_wet_marks_at_two_speeds_give_the_valves_true_delays(tmp_path):
    marks = []
    for speed in (0.5, 2):
        valves, way = SimulatedValves(8, 0.075, 0.035), {"speed_m_s": speed, "exact_poses": True}
        drive = SprayedDrive([mat(1.2, 1.35, 0.01)], BOOM, valves, length_m=1.7, **way).run()
        start_m, _, end_m, _ = shapely.total_bounds(drive.wet)
        marks += ["--speed", speed, "--before", 1.2 - start_m, "--after", end_m - 1.35]
    boom = {"nozzles_left_m": 0, "nozzles_forward_m": -0.3, "nozzle_widths_m": 0.1}
    (params := tmp_path / "robot.yaml").write_text(
        json.dumps({"sprayer": {"ros__parameters": boom}})
    )
    lines = weedscout("sprayer", "delays", "--params", params, *marks).stdout.splitlines()
    numbers = [float(line.split()[1].strip('"')) for line in lines]
    assert numbers == pytest.approx([0.075, 0.035, -0.3], abs=0.004)


def test_marks_that_are_late_at_any_speed_move_the_nozzles_forward():
    fit = fit_delays(replace(BOOM, weed_margin_m=0.02), [0.5, 1], [-0.01, -0.01], [0.05, 0.05])
    assert fit == pytest.approx((0.05, 0.05, 0.03))
    with pytest.raises(WeedscoutError, match="must differ"):
        fit_delays(BOOM, [1, 1.1], [0, 0], [0, 0])


def test_a_bag_is_sprayed_and_scored(drive_bag, tmp_path):
    def spraying(bag, *more):
        result = weedscout("evaluate", bag, "--crop", "none", "--json", *more)
        return json.loads(result.stdout)["spraying"]

    simulated = spraying(drive_bag)
    assert simulated["true_weeds"] > 15
    assert simulated["weeds_covered"] > 0.9
    assert simulated["crop_sprayed"] > 0.9  # it was told that there is none
    assert 0.5 < simulated["liquid_saved"] < 0.9

    recorded = shutil.copytree(drive_bag, tmp_path / "bag", ignore=lambda *_: ["geometry.json"])
    boom = {"nozzles_left_m": 0.2, "nozzles_forward_m": 0, "nozzle_widths_m": 0.4}
    (params := tmp_path / "robot.yaml").write_text(
        json.dumps({"sprayer": {"ros__parameters": boom}})
    )
    assert 0.2 < spraying(recorded, "--params", params)["weeds_covered"] < 0.7

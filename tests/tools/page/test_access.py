import pytest
from fastapi.testclient import TestClient

from weed_tools.page.app import robot_app
from weed_tools.page.tap_book import TapBook

PASSWORD = "a long enough one"


@pytest.mark.parametrize("has_robot", [False, True])
def test_without_logging_in_nothing_is_read_or_changed(has_robot, make_app, taps, tmp_path):
    # With no robot behind it, a request that got through would raise.
    app = robot_app(None, TapBook(tmp_path), None, PASSWORD) if has_robot else make_app(PASSWORD)
    visitor, paths = TestClient(app), [*app.openapi()["paths"], "/static/teach.js"]
    assert ("/api/disarm" in paths) == has_robot and "/download/taps.zip" in paths
    for path in set(paths) - {"/"}:
        statuses = visitor.get(path).status_code, visitor.post(path, json=taps[0]).status_code
        assert statuses == (401, 401), path
    assert 'type="password"' in visitor.get("/").text
    assert not (tmp_path / "taps.csv").exists()


@pytest.mark.parametrize("password", [None, PASSWORD])
def test_other_sites_are_refused(password, make_app, taps, tmp_path):
    phone = TestClient(make_app(password), base_url="http://localhost")
    phone.post("/login", data={"password": PASSWORD})
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:8000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert phone.post("/api/tap", json=taps[0], headers=headers).status_code == 403
        assert phone.get("/api/field", headers=headers).status_code == 403
        assert phone.get("/", headers=headers).status_code == 200  # a link
    assert not (tmp_path / "taps.csv").exists()
    for headers in ({"Origin": "http://localhost"}, {"Sec-Fetch-Site": "same-origin"}):
        assert phone.post("/api/tap", json=taps[0], headers=headers).status_code == 200

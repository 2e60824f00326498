import time

import pytest
from fastapi.testclient import TestClient

from weed_tools.web import access

PASSWORD = "häck & hoe=1+1"
PRIVATE = ["/api/now", "/api/overview", "/download/totals.csv", "/static/main.js", "/nothing"]


@pytest.fixture
def visitor(small_farm):
    return TestClient(small_farm.app(PASSWORD), follow_redirects=False)


def log_in(visitor, password=PASSWORD, **more):
    return visitor.post("/login", data={"password": password}, **more)


def test_only_the_form_is_open(visitor):
    assert visitor.get("/").headers["location"] == "login"
    assert {visitor.get(path).status_code for path in PRIVATE} == {401}
    assert visitor.get("/static/login.css/%2e%2e/main.js").status_code == 401
    assert 'type="password"' in visitor.get("/login").text
    assert [log_in(visitor, wrong).status_code for wrong in ("", PASSWORD[:-1])] == [403, 403]
    assert not visitor.cookies


def test_a_session_lasts_until_logging_out(visitor):
    cookie = log_in(visitor).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert [visitor.get(path).status_code for path in PRIVATE] == [200, 200, 200, 200, 404]
    visitor.post("/logout")
    assert visitor.get("/api/now", headers={"cookie": cookie.split(";")[0]}).status_code == 401


def test_the_cookie_is_secure_over_https(visitor):
    direct = visitor.post("https://testserver/login", data={"password": PASSWORD})
    proxied = log_in(visitor, headers={"X-Forwarded-Proto": "https"})
    assert all("Secure" in response.headers["set-cookie"] for response in (direct, proxied))


def test_wrong_tries_are_limited_and_sessions_end(small_farm, monkeypatch):
    now_s = [time.monotonic()]
    monkeypatch.setattr(access.Login.__init__, "__defaults__", (lambda: now_s[0],))
    app = small_farm.app(PASSWORD)
    first, *others = (
        TestClient(app, follow_redirects=False, client=(f"guest{n}", 1)) for n in range(7)
    )
    assert [log_in(first, "wrong").status_code for _ in range(6)] == [403] * 5 + [429]
    assert log_in(first).status_code == 429
    assert log_in(others[0]).status_code == 303
    for other in others[1:] * 5:
        log_in(other, "wrong")
    assert log_in(others[0]).status_code == 429
    assert others[0].get("/api/now").status_code == 200

    now_s[0] += access.WRONG_TRIES_S + 1
    assert log_in(first).status_code == 303
    now_s[0] += access.SESSION_S + 1
    assert first.get("/api/now").status_code == 401


def test_odd_forms_are_refused(visitor):
    assert log_in(visitor, "x" * access.MAX_BODY_BYTES).status_code == 413
    assert visitor.post("/login", content=b"\xff=%&password=%ff").status_code == 403


def test_with_no_password_only_this_computer_is_served(small_farm):
    visitor = TestClient(small_farm.app(), base_url="http://localhost")

    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return visitor.get("/api/now", headers=named).status_code

    assert {status(host=host) for host in ("localhost:80", "127.0.0.1", "[::1]:8000")} == {200}
    strangers = "farm.example", "localhost.example", "127.0.0.1.example", "a@localhost", ""
    assert {status(host=host) for host in strangers} == {403}
    proxies = "forwarded", "via", "x_forwarded_for", "x_forwarded_host", "x_real_ip"
    assert {status(**{name: "x"}) for name in proxies} == {403}


def test_there_is_a_strict_policy_and_no_api_docs(visitor):
    refused = visitor.get("/api/now")
    log_in(visitor)
    for response in (refused, visitor.get("/")):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
    assert {visitor.get(path).status_code for path in ("/docs", "/redoc", "/openapi.json")} == {404}

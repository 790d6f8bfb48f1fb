import pytest


def test_the_page_allows_nothing_inline_and_nothing_from_elsewhere(clinic_server):
    policy = clinic_server.http.get("/").headers["content-security-policy"]
    directives = {name: sources for name, *sources in map(str.split, policy.split(";"))}
    assert directives["default-src"] == directives["frame-ancestors"] == ["'none'"]
    assert directives.pop("require-trusted-types-for") == ["'script'"]
    assert {source for sources in directives.values() for source in sources} == {"'none'", "'self'"}


@pytest.mark.parametrize("name", ["absent.js", "index.html", "%2e%2e/routes.py", "..%2Froutes.py"])
def test_only_the_consoles_own_files_are_served(clinic_server, name):
    assert clinic_server.http.get(f"/console/{name}").status_code == 404

from scenarios import cache


def test_another_version_of_a_library_gives_another_key(monkeypatch):
    installed = cache.code_digest.__wrapped__("sim.gnss")
    monkeypatch.setattr(cache, "library_versions", lambda: {"numpy": "0.1"})
    assert cache.code_digest.__wrapped__("sim.gnss") != installed

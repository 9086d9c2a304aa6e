"""A digest that is remembered never outlives its file's content."""

import hashlib
import os
import time

from bayesbrief.pipeline import storage


def test_an_edit_that_keeps_the_size_and_the_time_stamp_is_seen(tmp_path, monkeypatch):
    path, clock = tmp_path / "results.json", time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: clock() + 10**10)  # Every file looks long settled.
    for content in (b"0.84", b"0.98"):
        time.sleep(0.05)
        path.write_bytes(content)
        os.utime(path, (0, 0))
        assert storage.remembered_digest(path) == hashlib.sha256(content).hexdigest()
    path.unlink()
    assert storage.remembered_digest(path) is None


def test_two_writes_within_one_tick_of_the_clock_are_both_seen(tmp_path, monkeypatch):
    path, tick = tmp_path / "results.json", (1, 4, 0, time.time_ns())
    monkeypatch.setattr(storage, "fingerprint", lambda _: tick)
    for content in (b"0.84", b"0.98"):
        path.write_bytes(content)
        assert storage.remembered_digest(path) == hashlib.sha256(content).hexdigest()

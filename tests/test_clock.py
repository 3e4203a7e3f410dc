import pytest

from textverdict import clock


def test_the_time_left_leaves_loading_out_of_the_pace(monkeypatch):
    time, heard = [0.0], []
    monkeypatch.setattr(clock.time, "monotonic", lambda: time[0])
    report = clock.stage_reporter(heard.append, "bert")
    for time[0], fraction in ((60.0, 0.1), (61.0, 0.2), (64.0, 0.5), (69.0, 1.0)):
        report(fraction)
    assert [each.fraction for each in heard] == [0, 0.1, 0.2, 0.5, 1]
    assert [each.seconds_left for each in heard] == pytest.approx([None, None, 8, 5, 0])

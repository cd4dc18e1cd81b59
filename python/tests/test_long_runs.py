"""Ctrl-C, progress and the GIL, on unbounded runs."""

import signal
import threading

import heatbath
import pytest

UNBOUNDED_RUN = {"coupling": 0.1, "chains": 8, "sweeps": 10**13, "keep": (), "threads": 1}


@pytest.fixture
def default_sigint_handler():
    """A shell starts its background jobs with SIGINT ignored, and Python then installs no handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_another_thread_runs_and_ctrl_c_stops_the_run(tmp_path, default_sigint_handler):
    running = threading.Event()
    threading.Thread(target=lambda: running.wait() and signal.raise_signal(signal.SIGINT), daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        heatbath.sample(
            "torus:8x8", progress=lambda *_: running.set(), save_marginals=tmp_path / "p.csv", **UNBOUNDED_RUN
        )
    assert not (tmp_path / "p.csv").exists()


def test_an_interrupted_sampler_can_continue():
    def interrupt(phase, done, total, undecided):
        if total == 10**13:
            raise KeyboardInterrupt

    sampler = heatbath.Sampler("torus:8x8", coupling=0.1, chains=8, progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        sampler.advance(10**13)
    assert sampler.measure(1).marginals.shape == (64,)


def test_the_progress_line_shows_and_is_cleared(capsys, monkeypatch):
    monkeypatch.setattr(heatbath._progress, "_DELAY_SECONDS", 0)
    heatbath.mix("complete:2", coupling=0.1, progress=False)
    assert capsys.readouterr().err == ""
    heatbath.sample("torus:8x8", coupling=0.1, chains=512, time_limit=1, keep=(), threads=1, progress=True)
    output = capsys.readouterr().err
    assert "\rsampling [" in output
    assert " left | " in output
    assert "512 chains" in output
    assert "| energy -" in output
    assert output.endswith(" \r")


def test_a_resumed_run_gives_the_same_arrays(tmp_path):
    run = {"coupling": 0.2, "chains": 600, "seed": 1}
    expected = heatbath.sample("torus:8x8", sweeps=64, **run)
    run["checkpoint"] = tmp_path / "run"
    heatbath.sample("torus:8x8", sweeps=32, **run)
    with pytest.raises(heatbath.InputError, match="same `keep`"):
        heatbath.sample("torus:8x8", sweeps=64, resume=True, keep=(), **run)
    resumed = heatbath.sample("torus:8x8", sweeps=64, resume=True, **run)
    assert (resumed.samples == expected.samples).all()
    assert (resumed.marginals == expected.marginals).all()
    assert (resumed.trace["energy"] == expected.trace["energy"]).all()


def test_unfinished_work_is_not_replaced(tmp_path):
    def interrupt(phase, done, total, undecided):
        if phase == "sampling":
            raise KeyboardInterrupt

    run = {**UNBOUNDED_RUN, "checkpoint": tmp_path / "run"}
    with pytest.raises(KeyboardInterrupt):
        heatbath.sample("torus:8x8", progress=interrupt, **run)
    with pytest.raises(heatbath.InputError, match="resume=True"):
        heatbath.sample("torus:8x8", **run)


def test_log_z_resumes_its_checkpoint(tmp_path):
    def interrupt(phase, done, total, undecided):
        if phase == "sampling":
            raise KeyboardInterrupt

    run = {"coupling": 0.4, "seed": 1, "precision": 0.003, "threads": 1, "method": "annealing"}
    with pytest.raises(KeyboardInterrupt):
        heatbath.log_z("torus:12x12", checkpoint=tmp_path / "run", progress=interrupt, **run)
    resumed = heatbath.log_z("torus:12x12", checkpoint=tmp_path / "run", resume=True, **run)
    assert resumed.estimates["log_z"] == heatbath.log_z("torus:12x12", **run).estimates["log_z"]

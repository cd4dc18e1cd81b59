"""Results as built-in values and as DataFrames."""

import json
import subprocess
import sys
from pathlib import Path

import heatbath
import networkx as nx
import numpy as np
import pandas as pd
import pytest

RUN = {"coupling": 0.3, "chains": 64, "sweeps": 8, "thin": 4, "seed": 1}
TABLES = ["marginals", "correlations", "samples", "trace"]


def test_to_dict_is_json():
    result = heatbath.sample("grid:3", **RUN)
    energy = result.estimates["energy"]
    assert float(energy) == energy.mean
    assert result.to_dict()["estimates"]["energy"] == {"mean": energy.mean, "stderr": energy.stderr, "ess": energy.ess}
    for converted in [result.to_dict(), heatbath.analyze("grid:3", coupling=0.3, influence=0, exact=True).to_dict()]:
        assert json.loads(json.dumps(converted)) == converted


@pytest.mark.parametrize(("vertex", "expected"), [((0, np.int64(1)), [0, 1]), (frozenset("a"), "frozenset({'a'})")])
def test_to_dict_converts_vertex_labels(vertex, expected):
    result = heatbath.analyze([(vertex, "b")], coupling=0.3, influence=vertex, sweeps=10)
    assert json.loads(json.dumps(result.to_dict()))["influence"]["vertex"] == expected


@pytest.mark.parametrize("table", TABLES)
def test_a_table_equals_its_csv_file(table, tmp_path):
    path = tmp_path / "table.csv"
    heatbath.sample(
        nx.path_graph("cab"), **RUN, **{f"save_{table}": path}, keep="samples" if table != "samples" else ()
    )
    actual = heatbath.sample(nx.path_graph("cab"), keep=TABLES, **RUN).to_pandas(table)
    pd.testing.assert_frame_equal(actual.reset_index(), pd.read_csv(path), check_dtype=False, check_names=False)


def test_tables_keep_tuple_labels_and_serve_as_arguments():
    graph = nx.grid_2d_graph(2, 3)
    result = heatbath.sample(graph, keep=TABLES, **RUN)
    assert result.to_pandas("marginals").index.tolist() == list(graph)
    sampler = heatbath.Sampler(graph, coupling=0.3, start=result.to_pandas("samples").xs(1, level="draw"))
    sampler.update(
        weights=result.to_pandas("correlations")["correlation"][::-1], fields=result.to_pandas("marginals").p_plus[::-1]
    )
    assert (sampler.states == result.samples[:, 1]).all()
    assert (sampler.weights == result.correlations).all() and (sampler.fields == result.marginals).all()


def test_tables_of_the_other_commands():
    result = heatbath.log_z("grid:3", coupling=0.3, seed=1)
    assert result.to_pandas().loc["log_z", "mean"] == result.estimates["log_z"].mean
    analysis = heatbath.analyze("grid:3", coupling=0.3, field=0.1, exact=True, influence=0)
    assert analysis.to_pandas("marginals").p_plus.tolist() == analysis.exact.marginals
    assert (analysis.to_pandas("influence").influence == analysis.influence.row).all()
    scan = heatbath.run({"model": "grid:3", "coupling": [0.1, 0.2], "chains": 64}, seed=1)
    assert scan.to_pandas().coupling.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(("table", "message"), [("correlations", "`keep`"), ("rows", "no table"), ("x", "choose from")])
def test_a_missing_table_is_named(table, message):
    with pytest.raises(heatbath.InputError, match=message):
        heatbath.sample("grid:3", **RUN).to_pandas(table)


@pytest.mark.parametrize("command", [heatbath.analyze, heatbath.mix])
@pytest.mark.parametrize(("table", "hint"), [(None, "`log_z`"), ("marginals", r"`analyze\(exact=True\)`")])
def test_other_commands_do_not_suggest_keep(command, table, hint):
    with pytest.raises(heatbath.InputError, match=f"{hint}.*`to_dict"):
        command("grid:3", coupling=0.3).to_pandas(table)


def test_optional_packages_are_not_imported():
    program = """
import sys, heatbath
heatbath.sample([[0, 0.5], [0.5, 0]], fields={0: 1}, chains=8).to_dict()
assert not {"pandas", "xarray", "dimod", "networkx", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(heatbath.__file__).parents[1], check=True)

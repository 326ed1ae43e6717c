import shlex

import pytest

HOUSES = "area,town,price\n50,a,105\n60,b,135\n80,a,165\n45,b,105\n100,c,225\n70,c,165\n65,,1\n"


@pytest.fixture
def slopewise(run_cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "houses.csv").write_text(HOUSES)
    (tmp_path / "line.csv").write_text("x,y\n0,1\n1,3\n")
    return lambda line: run_cli(*shlex.split(line))

"""Past a limit the refusal names it, and comes before memory or time runs out."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from slopewise.engine import descent as plan
from slopewise.engine.least_squares import summary
from slopewise.lab import scenes
from slopewise.lab.workbench import limits as lab_limits
from slopewise.tables import limits as table_limits

CAPPED = """
import io, resource, zipfile
import numpy as np
import slopewise as sw
from slopewise import t27

resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

def workbook_of_zeros():
    archive = zipfile.ZipFile(file := io.BytesIO(), "w")
    archive.writestr("xl/sharedStrings.xml", "0")
    archive.infolist()[0].file_size = 2_000_000_000
    archive.close()
    return file.getvalue()

def failure(body):
    raise t27.loads("module M;\\n" + body).check()[0].error

try:
    {work}
except sw.InputError as error:
    print(error)
"""
CASES = {
    "steps": ("sw.fit([0, 1], [1, 3], lr=0.1, steps=10**12)", "10,000,000"),
    "own function": ("sw.minimize(lambda x: (0, x), np.ones(1000), 0.1, 10**6)", "100,000"),
    "square": ("sw.fit(np.broadcast_to(1.0, (20_000, 20_000)), np.ones(20_000))", "10,000"),
    "columns": ("sw.fit((b'1,' * 100_001 + b'1\\n') * 2)", "100,000"),
    "categories": (
        "sw.fit({'a': [f'c{n}' for n in range(2000)] * 50, 'y': [1] * 100_000}, features='a')",
        "1,000",
    ),
    "cell": ("sw.fit(b'x,y\\n1,2\\n' + b'a' * 2_000_000 + b',3\\n')", "1,000,000"),
    "line": ("sw.fit(b'x,y\\n' + b'1' * 60_000_000)", "50,000,000"),
    "workbook": ("sw.fit(workbook_of_zeros())", "1,000,000,000"),
    "spec size": ("t27.loads('module M;' + ' ' * 1_000_001)", "1,000,000"),
    "spec depth": (
        "t27.loads('module M; const A = ' + '-(' * 9000 + '1' + ')' * 9000 + ';')",
        "100",
    ),
    "spec steps": ("failure('test t { while (true) { } assert true; }')", "20,000,000"),
    "spec memory": (
        "failure('test t { const a = [0.0] ** 999999999; assert a[0] == 0.0; }')",
        "1,048,576",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap a process's memory")
@pytest.mark.parametrize("case", CASES)
def test_the_refusal_names_the_limit(case):
    work, limit = CASES[case]
    command = [sys.executable, "-X", "utf8", "-c", CAPPED.format(work=work)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    assert limit in result.stdout


@pytest.mark.parametrize(
    ("section", "limits"),
    [
        ("Fits", [plan.MOST_KEPT, plan.MOST_ENTRIES, plan.MOST_STEPS, summary.LARGEST_SIDE]),
        ("Tables", table_limits.LIMITS.values()),
        ("The lab", [*lab_limits.LIMITS.values(), scenes.LARGEST_REQUEST]),
    ],
)
def test_the_manual_states_the_limits(section, limits):
    manual = (Path(__file__).parents[1] / "docs/limits.md").read_text("utf-8")
    text = manual.split(f"## {section}\n")[1].split("## ")[0]
    assert {f"{limit:,}" for limit in limits} <= set(re.findall(r"\d(?:[\d,]*\d)?", text))

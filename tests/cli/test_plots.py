"""Figures among Matplotlib's global settings."""

from concurrent.futures import ThreadPoolExecutor

import matplotlib
import matplotlib.style

import slopewise as sw


def test_a_dark_theme_does_not_put_dark_text_on_black():
    with matplotlib.style.context("dark_background"):
        figure = sw.fit([0, 1], [1, 3]).plot()
    assert figure.get_facecolor() == figure.axes[0].get_facecolor() == (1, 1, 1, 1)


def test_drawing_in_threads_leaves_the_users_settings_alone():
    run = sw.fit([0, 1], [1, 3])
    with matplotlib.rc_context({"font.size": 17}), ThreadPoolExecutor(4) as pool:
        figures = list(pool.map(lambda _: run.plot(), range(8)))
        assert matplotlib.rcParams["font.size"] == 17
    assert {figure.axes[1].xaxis.label.get_size() for figure in figures} == {9.5}

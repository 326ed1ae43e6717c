"""Predicting first, in a browser."""

import pytest


def test_a_prediction_comes_before_its_answer(visit):
    tab = visit("en/mse/?t=5,5,5")
    reply = tab.page.locator(".seen p:visible")
    tab.expect(reply).to_have_count(0)
    tab.page.get_by_role("button", name="4", exact=True).click()
    assert reply.inner_text().startswith("Not quite. The MSE is an area")
    assert tab.value("loss") == 4
    tab.button("lab_lesson.page.next").click()
    tab.expect(reply).to_have_count(0)
    tab.go("en/mse/")  # A later visit begins at the first open question.
    tab.page.get_by_role("button", name="Beyond 2.2").click()
    assert reply.inner_text().startswith("Yes.")
    tab.expect(tab.page.get_by_label("Prediction 3")).to_have_value("2.6")


@pytest.mark.only_on("server")
def test_a_prediction_does_not_do_the_learners_task(visit):
    tab = visit("en/gradient-descent/")
    tab.page.get_by_role("button", name="Close to 0").click()
    assert (round(tab.value("loss"), 2), tab.tasks_done()) == (11.85, [])

"""The lessons' files and exercises. A new lesson is covered as soon as its files exist."""

import doctest
import re
from urllib.parse import urljoin, urlsplit

import numpy as np
import pytest

from slopewise.lab import exercises, pages, scenes
from slopewise.lab.lessons import course
from slopewise.lab.prose import to_html
from slopewise.lab.stages import split

LESSONS = [slug for slug, page in course("en").items() if page.order is not None]
EXERCISES = [(slug, name) for slug in course("en") for name in exercises.of(slug)]


def outline(lesson):
    """What a translation must share with the English: its parts, links, formulas and numbers."""
    tasks = [task for stage in lesson.stages for task in stage.tasks]
    questions = [*lesson.quiz, *(vars(task) for task in tasks if task.options)]
    texts = [stage.text for stage in lesson.stages] + [task.text + task.reply for task in tasks]
    everything = "\n".join(
        [*lesson.prerequisites, *lesson.next, *texts, lesson.body, repr(questions)]
    )
    return {
        "order": (lesson.order, lesson.background),
        "terms": list(lesson.terms),
        "lists": [len(lesson.goals), len(lesson.prerequisites), len(lesson.next)],
        "answers": [[bool(o.get("right")) for o in item["options"]] for item in questions],
        "stages": [(each.show, each.state, [t.key for t in each.tasks]) for each in lesson.stages],
        "paragraphs": [part.startswith("#") for part in lesson.body.strip().split("\n\n")],
        "links": re.findall(r"\]\((.*?)\)", everything),
        "formulas": re.findall(r"\$\$(.*?)\$\$", everything),
        "decimals": set(re.findall(r"\d+\.\d+", everything)),
    }


@pytest.mark.parametrize("slug", course("en"))
def test_a_lesson_is_whole_in_every_language(slug, lang):
    lesson = course(lang)[slug]
    assert lesson.lang == lang
    assert outline(lesson) == outline(course("en")[slug])
    assert all(sum(answers) == 1 for answers in outline(lesson)["answers"])
    # Emphasis that touches Chinese punctuation is easily left unparsed.
    assert "**" not in re.sub(r"(?s)<(code|script).*?</\1>", "", pages.render(f"{lang}/{slug}/"))


@pytest.mark.parametrize("slug", course("en"))
def test_code_samples_print_what_they_show(slug, lang):
    samples = "\n".join(re.findall(r"(?s)```python\n(.*?)```", course(lang)[slug].body))
    test = doctest.DocTestParser().get_doctest(samples, {}, slug, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, bool(attempted)) == (0, bool(samples))
    assert [line for line in samples.splitlines() if len(line) > 68] == []  # What the box shows.


@pytest.mark.parametrize("slug", course("en"))
def test_each_stage_sets_states_that_its_figure_can_show(slug):
    for stage in course("en")[slug].stages:
        state = dict(stage.state)
        for task in stage.tasks:
            state |= task.then
            assert {*state, *stage.keep} <= set(scenes.call(slug, state)["state"])


@pytest.mark.parametrize("address", pages.addresses())
def test_every_link_is_relative_and_leads_somewhere(address):
    for link in re.findall(r'(?:href|src)="(.*?)"', pages.render(address)):
        target = urlsplit(urljoin(f"/any/path/{address}", link)).path.removeprefix("/any/path/")
        assert target in pages.addresses() or (pages.WEB.parent / target).is_file(), link
        if anchor := urlsplit(link).fragment:
            assert f'id="{anchor}"' in pages.render(target), link


def test_markup_in_a_lesson_stays_text():
    assert to_html("[a](../mse/) <i>", inline=True) == '<a href="../mse/">a</a> &lt;i&gt;'


def test_a_formula_keeps_its_sign_and_its_punctuation_close():
    html = to_html("$x = -2 - y$?", inline=True)
    assert (html.count('form="prefix"'), html.endswith("</math>?</span>")) == (1, True)


@pytest.mark.parametrize(("lesson", "name"), EXERCISES)
def test_the_answer_and_each_slip_are_recognised(lesson, name, lang):
    questions = set()
    for seed in range(4):
        exercise = exercises.draw(lesson, name, seed)
        for verdict, value in {"right": exercise.answer, "wrong": 1e7, **exercise.slips}.items():
            state = {"lesson": lesson, "name": name, "seed": seed, "answer": f"{value:.3g}"}
            scene = scenes.call("exercise", state, lang)["scene"]
            assert scene["verdict"] == verdict
            questions.add(scene["question"])
    assert len(questions) > 1


@pytest.mark.parametrize(
    ("answer", "accepted", "refused"),
    [
        (625, [625], [624, 627, 625.1]),
        (41 / 12, [3.42, 3.417, 41 / 12], [3.4, 3.41, 3.43]),
        (0.3125, [0.312, 0.313], [0.31, 0.314]),
        (-9.996, [-10, -9.996], [-9.99, 10]),
        (-2.22e-16, [0], [0.001]),
    ],
)
def test_a_count_is_exact_and_any_other_answer_is_right_to_three_digits(answer, accepted, refused):
    judge = exercises.Exercise({}, answer, {}).judge
    assert {judge(given) for given in accepted} == {"right"}
    assert {judge(given) for given in refused} == {"wrong"}


@pytest.mark.parametrize(("lesson", "name"), EXERCISES)
def test_no_solution_prints_rounding_error_for_zero(lesson, name):
    for seed in range(25):
        scene = scenes.call("exercise", {"lesson": lesson, "name": name, "seed": seed})["scene"]
        assert not re.search(r"\de.1\d", scene["solution"])


@pytest.mark.parametrize("slug", LESSONS)
def test_a_lesson_has_a_few_short_stages_and_a_way_out(slug):
    lesson = course("en")[slug]
    keys = [task.key for stage in lesson.stages for task in stage.tasks]
    assert 4 <= len(lesson.stages) <= 7
    assert len(keys) == len(set(keys))
    for stage in lesson.stages:
        assert stage.tasks
        assert len(re.sub(r"\$.*?\$", "formula", stage.text).split()) <= 80
    assert "import numpy" in lesson.body.partition("import slopewise")[0]


def test_the_glossary_gives_each_term_once_in_every_language(lang):
    names = [name for lesson in course(lang).values() for name in lesson.terms]
    page = pages.render(f"{lang}/glossary/")
    assert len(names) == len(set(names))
    assert all(term in page for term in ("negative gradient", "负梯度", "антиградиент"))


def test_a_translation_takes_its_stages_settings_from_the_english():
    block = '## {}\nText.\n```stage\n{}\n[[task]]\n{}\ntext = "{}"\nreply = ""\n```\n## End\n'
    english = block.format("One", 'show = ["a"]', 'id = "go"', "Go")
    (stage,), rest = split(block.format("Раз", "", "", "Вперёд"), english)
    assert (stage.title, stage.show, rest) == ("Раз", ["a"], "## End\n")
    assert [(task.id, task.text) for task in stage.tasks] == [("go", "Вперёд")]


def numbers(text):
    return np.array(re.findall(r"-?[\d.]+", str(text)), float)


@pytest.mark.parametrize("seed", range(5))
def test_answers_agree_with_working_the_question_by_hand(seed):
    def asked(lesson, name, *keys):
        exercise = exercises.draw(lesson, name, seed)
        return pytest.approx(exercise.answer), *(numbers(exercise.values[key]) for key in keys)

    answer, p, t = asked("mse", "loss", "p", "t")
    assert answer == np.mean((p - t) ** 2)
    answer, p, t, (i,) = asked("mse", "gradient", "p", "t", "i")
    assert answer == 2 * (p - t)[int(i) - 1] / len(t)
    answer, p, t = asked("mse", "bottom", "p", "t")
    assert answer == np.sum((p - t)[1:] ** 2) / len(t)
    for name in ("slope", "update", "new_loss"):
        answer, (w,), (b,), (lr,) = asked("gradient-descent", name, "w", "b", "lr")
        points = exercises.draw("gradient-descent", name, seed).values["points"]
        x, y = np.array([numbers(point) for point in points]).T
        dw, db = 2 * np.mean((w * x + b - y) * x), 2 * np.mean(w * x + b - y)
        after = np.mean(((w - lr * dw) * x + b - lr * db - y) ** 2)
        assert answer == {"slope": dw, "update": b - lr * db, "new_loss": after}[name]

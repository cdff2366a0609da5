import sys

from playwright.sync_api import expect

from demo.learn.beat import ROUND
from demo.learn.tab import LESSONS

from ..helpers import running_app
from ..test_lessons import THREE, tiny_model


def open_lesson(page, title):
    page.locator("#lessons").get_by_text(title, exact=True).click()
    expect(page.locator("#lesson-question")).to_have_text(LESSONS[title].question)
    return page.locator("#lesson-figure"), page.locator("#lesson-conclusion")


def choose(page, box, option):
    page.get_by_label(box, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.get_by_label(box, exact=True).blur()


def test_every_lesson_fits_a_phone(visit, app):
    page = visit(app.url, "Learn")
    page.set_viewport_size({"width": 375, "height": 740})
    for title in list(LESSONS)[:-1]:
        _, conclusion = open_lesson(page, title)
        expect(conclusion).to_contain_text("%")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, title


def test_the_figures_answer_their_controls(visit, app):
    page = visit(app.url, "Learn")
    page.locator("#learn-examples button").first.click()
    expect(page.locator("#learn-picker button")).to_have_count(3)
    page.get_by_role("button", name="Landmarks").click()
    expect(page.locator("#lesson-figure")).to_contain_text("five points")

    figure, conclusion = open_lesson(page, "Accuracy")
    figure.get_by_role("button", name="Anger").click()
    page.get_by_label("number input for The class's share").fill("90")
    expect(conclusion).to_contain_text("Anger is")
    expect(conclusion).to_contain_text("Were it 90%")

    figure, conclusion = open_lesson(page, "What if")
    expect(conclusion).to_contain_text("As it is")
    before = figure.locator(".heat").first.get_attribute("src")
    page.get_by_label("number input for Width").fill("4")  # below the slider's range
    expect(conclusion).to_contain_text("The label")
    assert figure.locator(".heat").first.get_attribute("src") != before


def test_a_round_against_the_model(visit, app):
    page = visit(app.url, "Learn")
    figure, _ = open_lesson(page, "Beat the model")
    for number in range(1, ROUND + 1):
        expect(figure).to_contain_text(f"Face {number} of {ROUND}")
        figure.get_by_role("button", name="Disgust").click()  # the set has none
    expect(figure.locator("h2").first).to_have_text(f"You: 0 of {ROUND}")
    expect(figure.locator(".matrix")).to_have_count(2)
    figure.get_by_role("button", name="Play more faces").click()
    expect(figure).to_contain_text(f"Face {ROUND + 1} of {2 * ROUND}")


def test_switching_to_a_run_with_other_classes_in_a_classroom_without_data(visit, tmp_path):
    (tmp_path / "empty").mkdir()
    models = ["--model", "default", "--model", tiny_model(tmp_path / "tiny")]
    command = [sys.executable, "app.py", "--samples-only", "--data", tmp_path / "empty", *models]
    with running_app(command) as app:
        page = visit(app.url, "Learn")
        choose(page, "Limit the classes", "Fear")
        expect(page.locator("#lesson-conclusion")).to_contain_text("Fear, 100%")
        choose(page, "Model", "tiny")
        expect(page.locator("#lesson-conclusion")).to_contain_text("2,304, and then 3 numbers")
        expect(page.locator(".footer")).to_contain_text("Tiny terms.")
        page.locator("#only input").click()
        expect(page.get_by_role("option")).to_contain_text(THREE)
        expect(page.get_by_role("option")).to_have_count(3)
        page.keyboard.press("Escape")
        figure, _ = open_lesson(page, "Beat the model")
        expect(figure).to_contain_text("This game needs a data set")
        page.get_by_role("tab", name="Confusion explorer").click()
        expect(page.locator("#explorer-status")).to_contain_text("tiny has no report")
        page.close()

"""The reports in headless Chromium. Every test also fails on a console error or a request."""

from xml.etree import ElementTree

import pytest
from browsers import chromium_page
from playwright.sync_api import expect
from scripted import run_copy
from stored_results import comparison, experiment
from stored_runs import audited, call, large, made, standing, stored

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.algorithm import Component, Diagnostics, Evaluation, Insight
from stable_aad.reports.run.page import write_run_report

HOSTILE = (
    "</script><!--<script>window.broken=1</script><img id=planted src=x onerror=window.broken=1>"
    "\"'&amp; {{ 7 * 7 }} é😀"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tab():
    with chromium_page() as page:
        yield page


@pytest.fixture
def visit(tab):
    problems, opened = [], []
    listeners = {
        "console": lambda message: problems.append(message.text),
        "pageerror": lambda error: problems.append(str(error)),
        "request": lambda request: request.url in opened or problems.append(request.url),
    }

    def open_report(folder, fragment="", width=1200):
        opened.append(api.report(folder).as_uri())
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(opened[-1] + fragment)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


def unfolded(page, label, number=0):
    fold = page.locator("dialog details", has=page.get_by_text(label, exact=True)).nth(number)
    fold.locator("summary").click()
    expect(fold.locator("pre")).not_to_be_empty()
    return fold.locator("pre").text_content()


def intact(page):
    return page.evaluate("window.broken") is None and not page.locator("#planted").count()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_click_on_a_mark_opens_the_candidate_as_it_was_stored(visit, finished, tmp_path):
    page = visit(run_copy(finished.folder, tmp_path))
    row = [r for r in finished.summary.candidates if r.source == "measured" and r.parents][-1]
    stored = api.show(finished.folder, row.id)
    page.locator(f'#convergence svg a[href="#{row.id}"]').first.click(force=True)
    expect(page.locator("dialog h2")).to_have_text(row.id)
    for n, (name, part) in enumerate(stored.candidate.algorithm.components.items()):
        section, insight = page.locator("dialog section").nth(n), stored.candidate.insights[name]
        shown = [part.idea, insight.strength, insight.drawback, f"{row.fitness:.6g}"]
        assert section.locator("dd").all_text_contents() == shown
        assert section.locator("pre").text_content().strip() == part.code.strip()
        assert section.locator(".keyword", has_text="def").count()
    assert unfolded(page, "Prompt") == stored.calls[0].prompt
    assert unfolded(page, "Reply") == stored.calls[0].reply
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()


def test_hostile_text_stays_text(visit, tmp_path):
    code = f"x = 1  # {HOSTILE}\n'''\n{HOSTILE}"
    insights = {"f": Insight(strength=HOSTILE, drawback="\x1b[31m\u202e")}
    family = [
        made(1, 5.0, name=HOSTILE),
        made(2, 3.0, [1], {"f": Component(code=code, idea=HOSTILE)}, insights=insights),
        made(3, None, [1], cause="exception", error=HOSTILE),
    ]
    sketch = {"F": [[0, 1, 2], [2, 1, 0]]}
    run = stored(
        tmp_path / "run",
        family,
        audited(standing("A2", [1.0, 2.0], sketch=sketch), standing("A1", [3.0, 5.0])),
        [call("A2/mutate", f"{HOSTILE}\n\n{HOSTILE}", HOSTILE, model=HOSTILE)],
        task_info={"name": HOSTILE, "description": HOSTILE, "train": (HOSTILE,)},
    )
    page = visit(run, "#A2", width=360)
    expect(page.locator("dialog section dd")).to_have_text(
        [HOSTILE, HOSTILE, r"\x1b[31m\u202e", "3"]
    )
    assert page.locator("dialog pre.code").text_content() == code + "\n"
    page.get_by_role("button", name="Diff against A1").click()
    assert page.locator(".removed").all_text_contents() == ["x = 1\n"]
    assert "".join(page.locator(".added").all_text_contents()) == code + "\n"
    assert unfolded(page, "Prompt") == f"{HOSTILE}\n\n{HOSTILE}"
    assert unfolded(page, "Reply") == HOSTILE
    page.keyboard.press("Escape")
    assert page.locator("#lineage .idea").text_content() == HOSTILE
    assert page.locator("#failures .message").text_content() == HOSTILE
    with page.expect_download() as saving:
        page.locator("#fronts").get_by_role("button", name="Save SVG").click()
    figure = ElementTree.parse(saving.value.path()).getroot()
    assert figure.tag == "{http://www.w3.org/2000/svg}svg"
    assert figure[0].text == HOSTILE
    assert "Champion" in "".join(figure.itertext())
    assert intact(page)
    assert fits(page)


def test_the_policy_stops_a_script_that_got_into_the_page(tab, tmp_path):
    report = api.report(stored(tmp_path / "run"))
    report.write_text(
        report.read_text().replace("<main>", "<main><script>window.broken=1</script>")
    )
    tab.goto(report.as_uri())
    assert intact(tab)


def test_the_keyboard_reaches_marks_and_the_table_sorts_and_filters(visit, tmp_path):
    same = [f"v{n} = {n}" for n in range(20)]
    family = [
        made(1, 5.0, [], {"f": "\n".join(same)}),
        made(2, 6.0, [1], {"f": "\n".join([*same[:5], "new = 1", *same[5:15], *same[16:]])}),
        made(3, None, [1], cause="time"),
        made(4, 4.0, [1]),
    ]
    page = visit(stored(tmp_path / "run", family, calls=[call("A5/mutate", "Under way.", "Yes.")]))
    page.locator("#convergence button").last.focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Diff against A1").click()
    assert page.locator(".added, .removed").all_text_contents() == ["new = 1\n", "v15 = 15\n"]
    page.keyboard.press("Escape")
    expect(page.locator('#convergence a[href="#A2"]')).to_be_focused()

    ids = page.locator("#everyone tbody tr:visible td:first-child a")
    page.locator("#everyone").get_by_role("button", name="Fitness").click()
    assert ids.all_text_contents() == ["A4", "A1", "A2", "A3"]
    page.get_by_label("Filter candidates").fill("Mutation failed")
    assert ids.all_text_contents() == ["A3"]
    page.get_by_label("Calls of phase 5").click()
    assert unfolded(page, "Prompt") == "Under way."


def test_experiments_and_comparisons_are_drawn_at_phone_width(visit, tmp_path_factory):
    values = {"stable": [1.0, 2.0], HOSTILE: [2.0, 4.0]}
    for folder, figures in (
        (experiment(tmp_path_factory.mktemp("experiment"), values, task=HOSTILE), 4),
        (comparison(tmp_path_factory.mktemp("comparison"), first=HOSTILE), 1),
    ):
        page = visit(folder, width=360)
        assert page.locator("figure > svg[viewBox]").count() == figures
        assert HOSTILE in page.locator("table").first.text_content()
        assert intact(page)
        assert fits(page)
    outlier, near = (page.locator(f'[data-tip="Seed {run}"]') for run in ("3: 900", "2: 8"))
    zoomed = outlier.bounding_box()["x"] - near.bounding_box()["x"]
    page.get_by_role("button", name="Full range").click()
    assert outlier.bounding_box()["x"] - near.bounding_box()["x"] > 5 * zoomed > 0


def test_a_change_unfolds_its_diff_and_a_panel_has_the_audit_and_the_metrics(visit, tmp_path):
    told = Diagnostics(metrics={HOSTILE: 2.5}, feedback=HOSTILE)
    result = Evaluation(fitness=3.0, by_instance=(3.0,), diagnostics=(told,))
    tuned = made(2, 3.0, [1], {"f": "rate = 0.25"}, operator="tune", change=HOSTILE)
    family = [made(1, 5.0, [], {"f": "rate = 0.5"}), tuned.model_copy(update={"result": result})]
    audit = audited(standing("A2", [1.0, 2.0]), standing("A1", [3.0, 5.0]))
    page = visit(stored(tmp_path / "run", family, audit, hint=HOSTILE), width=390)
    page.locator("#path summary").click()
    expect(page.locator("#path :is(.removed, .added)")).to_have_text(["rate = 0.5", "rate = 0.25"])
    for selector in ("#path .idea", "#hints dd", "#instances dd", "#instances th:last-child"):
        assert page.locator(selector).text_content() == HOSTILE
    page.locator("#path a").first.click()
    expect(page.locator("dialog td")).to_have_text(["one", "3", "2.5", "f", "rate", "0.5", "0.25"])
    expect(page.locator("dialog dt:text-is('Audited') + dd")).to_contain_text("1.5 ± 6.4")
    assert intact(page)
    assert fits(page)


def test_on_a_phone_every_column_is_within_reach_and_the_page_says_so(visit, tmp_path):
    run = stored(tmp_path / "run", [made(1, 5.0), made(2, 3.0, [1])])
    page = visit(run, width=390)
    sign = page.locator("#candidates .sideways")
    expect(sign).to_be_visible()
    for heading in page.locator("#everyone th").all():
        heading.scroll_into_view_if_needed()
        expect(heading).to_be_in_viewport()
    page.set_viewport_size({"width": 1200, "height": 800})
    expect(sign).to_be_hidden()


def test_a_watched_page_reloads_unless_something_is_open(tab, tmp_path):
    run = stored(tmp_path / "run", [made(1, 5.0)])
    page = tab.context.browser.new_page(offline=True)
    page.clock.install()
    with RunStore.open(run) as store:
        page.goto(write_run_report(store, watched=True).as_uri() + "#A1")
    expect(page.locator("dialog")).to_be_visible()
    api.report(run)
    page.clock.run_for(25_000)
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#watched")).to_be_visible()
    with page.expect_navigation():
        page.evaluate("getSelection().empty()")
        page.clock.fast_forward(10_000)
    expect(page.locator("#watched")).to_have_count(0)


@pytest.mark.slow
def test_ten_times_the_papers_size_still_opens_a_candidate(visit, tmp_path):
    run = large(tmp_path / "run", 2000)
    page = visit(run, "#A1999")
    assert unfolded(page, "Prompt", 2) == api.show(run, "A1999").calls[2].prompt

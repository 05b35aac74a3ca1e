"""Copying, history, the filter and clicks on marks, in Chromium and in Firefox."""

import pytest
from browsers import Chromium, chromium_page, firefox
from stored_runs import audited, made, standing, stored

from stable_aad import api

CODE = "def f(x):\n\n\treturn x /var/len(x)  # <b>é</b>\n"
OPEN = "document.querySelector('dialog[open] h2')?.textContent ?? 'none'"
ROWS = "[...document.querySelectorAll('#everyone tbody tr:not([hidden])')].map(r => r.dataset.id)"


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.long)]
)
def browser(request, tmp_path_factory):
    if request.param == "firefox":
        with firefox(tmp_path_factory.mktemp("firefox")) as driven:
            yield driven
    else:
        with chromium_page() as page:
            yield Chromium(page)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A report, and another page with a field to paste in."""
    folder = tmp_path_factory.mktemp("pages")
    family = [
        made(1, 5.0, [], {"f": "a = 1", "g": "b = 1"}, loss=-5.0),
        *(
            made(
                n, 5 + n / 1000, [1], {"f": CODE, "g": f"b = {n}"}, phase=n // 4, loss=-5 - n / 1000
            )
            for n in range(8, 150)
        ),
        made(150, 9.0, [8], {"f": CODE, "g": "b = 0"}, loss=-9.0),
    ]
    audit = audited(standing("A150", [8.0, 8.5]), standing("A1", [5.0, 5.5]))
    run = stored(folder / "run", family, audit, task_info={"maximize": True})
    (folder / "other.html").write_text("<textarea></textarea>")
    return api.report(run).as_uri(), (folder / "other.html").as_uri()


@pytest.fixture
def report(browser, pages):
    browser.open(pages[1])
    browser.open(pages[0])
    return browser


def pasted(browser, pages):
    browser.open(pages[1])
    browser.click("textarea")
    browser.press("Control+v")
    return browser.value("document.querySelector('textarea').value")


def opened(browser, name):
    browser.click(f'tr[data-id="{name}"] a')
    browser.wait_for(OPEN, name)


def test_a_component_is_copied_by_its_button_from_the_keyboard(report, pages):
    opened(report, "A8")
    for _ in range(20):
        if report.value("document.activeElement.getAttribute('aria-label')") != "Copy f":
            report.press("Tab")
    report.press("Enter")
    report.wait_for("document.activeElement.textContent", "Copied")
    assert pasted(report, pages) == CODE


def test_the_button_works_where_the_page_has_no_clipboard_interface(report, pages):
    opened(report, "A9")
    own = "(window.wrappedJSObject ?? window)"
    report.value(f"delete {own}.Navigator.prototype.clipboard")
    assert report.value(f"{own}.navigator.clipboard === undefined")
    report.click('[aria-label="Copy g"]')
    assert pasted(report, pages) == "b = 9"


def test_select_all_in_a_component_takes_its_code_alone(report, pages):
    opened(report, "A10")
    report.click("dialog pre.code")
    report.press("Control+a")
    report.press("Control+c")
    assert pasted(report, pages).strip() == CODE.strip()


def test_back_leads_through_the_candidates_that_were_open(report, pages):
    for name in ("A8", "A9", "A10"):
        opened(report, name)
        report.press("Escape")
        report.wait_for("location.hash", "")
    for name in ("A10", "A9", "A8", "none"):
        report.back()
        report.wait_for(OPEN, name)
    report.back()
    report.wait_for("location.href", pages[1])


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("Champion", ["A150"]),
        ("best start", ["A1"]),
        ("phase 3", ["A12", "A13", "A14", "A15"]),
        ("A1", ["A1"]),
        ("a9, A12 phase 2 mutation", ["A9"]),
        ("nothing", []),
    ],
)
def test_the_filter_counts_its_rows(report, query, rows):
    report.click("#filter")
    report.type(query)
    report.wait_for(ROWS, rows)
    assert (
        report.value("document.querySelector('output').value") == f"{len(rows)} of 144 candidates"
    )


def test_the_rows_are_still_filtered_after_back(report, pages):
    report.click("#filter")
    report.type("champion")
    report.open(pages[1])
    report.back()
    report.wait_for("document.querySelector('#filter').value", "champion")
    report.wait_for(ROWS, ["A150"])


def test_ascending_fitness_rises_also_where_higher_is_better(report):
    report.click("#everyone th:nth-child(6) button")
    report.wait_for("document.querySelector('[aria-sort=ascending]')?.innerText", "Fitness")
    assert report.value(ROWS)[:2] == ["A1", "A8"]


def test_the_centre_of_a_mark_opens_it_though_its_neighbours_cover_it(report):
    for name in ("A60", "A61"):
        report.click(f'#convergence svg a[href="#{name}"] path')
        report.wait_for(OPEN, name)
        report.press("Escape")
        report.wait_for("location.hash", "")


def test_an_address_with_no_such_candidate_says_so(report, pages):
    report.open(f"{pages[0]}#A999")
    report.wait_for(
        "document.querySelector('dialog[open] p')?.textContent", "This report has no A999."
    )

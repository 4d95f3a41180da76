"""The HTML report: as a file, and in headless Chromium."""

import os
import shutil
from html.parser import HTMLParser

import pytest

from reviewgate.writers.formats import html
from tests.support.loop import SIDES
from tests.support.rendering import judged, rendered
from tests.support.reviews import drop, finding, result, sarif, save

MARKUP = "</script><!-- <img src=x onerror=\"document.title='ran'\"> {{ 7 * 7 }} &amp; '"
LEAK = finding("leak", 3, "The handle leaks", "critical", "Close it")


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
    parser.feed(page)
    return found


def with_text(root, text):
    own = finding(text, 3, text, "critical", text)
    return rendered(judged(root, drop(text, own), sarif("lint", result(text, 9, text, path=text))), "html")


def test_text_from_inputs_adds_no_element_and_the_page_names_nothing_to_load(root):
    found = tags(with_text(root, MARKUP))
    assert found == tags(with_text(root, "x / y"))
    assert not [tag for tag, names in found if tag == "link" or "src" in names]


def test_a_page_that_is_cut_says_so(root, monkeypatch):
    monkeypatch.setattr(html, "_MOST_FINDINGS", 5)
    page = rendered(judged(root, sarif("lint", *(result("R", n, f"No. {n}.") for n in range(1, 9)))), "html")
    assert ("the worst 5 of 8 findings" in page, "No. 5." in page, "No. 6." in page) == (True, True, False)


def test_reviewers_that_agree_have_one_bar_whichever_is_the_more_severe(root):
    def review(slug, *severities):
        said = zip(
            (3, 20),
            ("The file handle is never closed", "The query allows SQL injection"),
            severities,
            strict=True,
        )
        return drop(
            slug, *(finding(f"{slug}{line}", line, claim, severity) for line, claim, severity in said)
        )

    page = rendered(judged(root, review("one", "high", "low"), review("two", "low", "high")), "html")
    assert ('one + two</th><td class="number">2<' in page, "two + one" in page) == (True, False)


def test_out_holds_the_page_reads_back_and_loses_it_when_a_run_fails(app):
    names = save(app, drop("bot", LEAK))
    assert app.run("check", *names, "--out", "out").returncode == 1
    assert "The handle leaks" in (app.root / "out/reviewgate.html").read_text()
    for again in ("out", "out/*"):
        done = app.run("check", again, "--format", "github")
        assert (done.returncode, done.stderr, done.stdout.count("The handle leaks")) == (1, "", 1)
    assert app.run("check", *names, "--out", "out", "--config", "absent.yaml").returncode == 2
    assert not list((app.root / "out").iterdir())


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver

    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver, "Install Debian's chromium and chromium-driver, as .ci/run does."
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage window-size=1100,900"
    flags += " no-sandbox" * (os.geteuid() == 0)
    for flag in (*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    def open_page(page):
        (tmp_path / "reviewgate.html").write_text(page, "utf-8")
        browser.get((tmp_path / "reviewgate.html").as_uri())

    yield open_page
    assert browser.get_log("browser") == []  # A script's error or a refused load would be there.
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector
    )


@pytest.mark.external
def test_ten_thousand_findings_are_filtered_and_opened_by_keyboard(root, browser, visit):
    from selenium.webdriver import ActionChains, Keys

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()
        return texts(browser, "#count")[0]

    lint = [result(f"R{n}", 10 + n % 20, level="note", path="src/app.py") for n in range(9998)]
    visit(
        rendered(
            judged(
                root,
                drop("bot", LEAK),
                sarif("lint", *lint, result("LAST", 20, level="note", path="src/other.py")),
            ),
            "html",
        )
    )
    assert len(texts(browser, ".finding")) == 100
    assert press(Keys.TAB, Keys.ENTER).startswith("10,000 of 10,000 match.")
    assert press(Keys.TAB, Keys.SPACE).startswith("9,999 of")  # The first box is `critical`.
    assert press(Keys.SPACE, Keys.TAB, Keys.TAB, "b").startswith("1 of")
    assert texts(browser, ".title") == ["The handle leaks"]
    assert press(Keys.DOWN, Keys.TAB, "OTHER", Keys.ENTER).startswith("1 of")
    press(Keys.TAB, Keys.ENTER)
    assert texts(browser, ".finding[open] .frame") == ["value_20 = compute(20)"]
    browser.refresh()
    browser.find_element("name", "path").send_keys("src/app")
    browser.find_element("id", "more").send_keys(Keys.ENTER)
    assert len(texts(browser, ".finding")) == 200
    assert browser.switch_to.active_element == browser.find_elements("css selector", ".finding summary")[100]


@pytest.mark.external
def test_markup_in_a_finding_is_shown_as_text(root, browser, visit):
    visit(with_text(root, MARKUP))
    assert texts(browser, ".title") == texts(browser, "#blockers h3 .text") * 2 == [MARKUP] * 2
    assert (browser.title, texts(browser, "img")) == ("reviewgate: FAIL, blocked", [])


@pytest.mark.external
def test_sides_stand_side_by_side_in_light_and_in_dark(root, browser, visit):
    visit(rendered(judged(root, *SIDES), "html"))
    left, right = (side.rect for side in browser.find_elements("css selector", "#conflicts .sides > div"))
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    assert texts(browser, ".chart .number") == ["1", "1"]
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        body = browser.find_element("tag name", "body")
        ink, page = (
            int(body.value_of_css_property(name).split(",")[1]) for name in ("color", "background-color")
        )
        assert (page - ink if scheme == "light" else ink - page) > 180

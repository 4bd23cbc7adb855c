"""From the verdict to a line of source and back, by keyboard alone, in Chromium and in Firefox."""
import pytest
from selenium.webdriver.common.keys import Keys

from support.harness import report
from support.web_harness import Browser, save_page, start_chromium, start_firefox
from support.web_program import write_profile, write_source


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("path")
    return write_profile(folder / "a.nprof", write_source(folder))


@pytest.fixture(params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def browser(request, profile):
    opened = Browser(request.param)
    try:
        opened.open(save_page(profile.with_suffix(".html"), profile))
        yield opened
    finally:
        opened.driver.quit()


def has_focus(browser, selector):
    return browser.script("return document.activeElement.matches(arguments[0])", selector)


def lies_before_focus(browser, selector):
    return browser.script("return document.querySelector(arguments[0]).compareDocumentPosition("
                          "document.activeElement) == Node.DOCUMENT_POSITION_FOLLOWING", selector)


def tab_to(browser, selector):
    for _ in range(80):
        if has_focus(browser, selector):
            return
        if lies_before_focus(browser, selector):
            browser.actions().key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        else:
            browser.press(Keys.TAB)
    pytest.fail(f"Tab never reaches {selector}")


def enter(browser, selector):
    tab_to(browser, selector)
    with browser.redrawing():
        browser.press(Keys.ENTER)


def test_the_main_path(browser, profile):
    finding = report(profile, "--advice")["rows"][0]
    first, second = (f".finding[data-row='finding:{index}']" for index in (0, 1))
    tab_to(browser, f"{second} summary")
    browser.press(Keys.ENTER)
    assert finding["title"] in browser.text(f"{first}[open]")
    tab_to(browser, f"{first} summary")
    enter(browser, f"{first} .sites a")
    assert browser.text("#site h1") == finding["sites"][0]["name"]

    enter(browser, "#used .story-line a")
    assert "sum += array[index_of(i)]" in browser.text("#listing [aria-current]")
    for _ in range(2):
        with browser.redrawing():
            browser.script("history.back()")
    assert has_focus(browser, f"{first} .sites a"), "Back returns to the same place"
    assert browser.find_all(f"{second}[open]")

    tab_to(browser, "input[data-key=first]")
    browser.select_range(5, 9)
    assert (browser.state()["from"], browser.state()["to"]) == ("5", "9")
    assert browser.figures("#verdict")["samples"] == report(
        profile, "--time", "5:9")["summary"]["addressed"]
    enter(browser, "#clear-range")
    assert has_focus(browser, "[data-key=range]") and "from" not in browser.state()

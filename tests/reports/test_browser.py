import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import outlier_checks as oc
from tests.reports.test_formats import HOSTILE
from tests.support import planted, rule_for, schema_of

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(not BROWSER and not os.environ.get("CI"), reason="needs Chromium")


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield browser.new_context(offline=True).new_page()
        browser.close()


@pytest.fixture(scope="module")
def result():
    frame = (
        planted("iqr")
        .assign(kind=pd.Series(["a"] * 599 + [HOSTILE]))
        .rename(columns={"y": HOSTILE})
    )
    rules = [rule_for("iqr", action="clip"), rule_for("hampel"), rule_for("rare", columns="kind")]
    return schema_of(*rules, rule_for("mcd", columns=["x", HOSTILE]), tolerance="5%").inspect(frame)


@pytest.mark.parametrize("width", [1200, 380])
def test_the_page_works_offline(page, result, tmp_path, width):
    oc.write_report(result, path := tmp_path / "r.html", cleaned=True)
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(path.as_uri())
    assert (requested, complaints) == ([path.as_uri()], [])
    assert page.inner_text("body").startswith("Passed")
    assert page.locator("script").count() == 0
    assert "<script>x</script>" in page.inner_text("body")
    # Before and after for the clip, and one picture for each other rule.
    assert page.locator("svg").count() == 5
    assert (
        sum(
            mark.bounding_box()["width"] > 0
            for mark in page.locator("path.flagged").all()
            if mark.get_attribute("d")
        )
        == 4
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_result_displays_in_a_notebook(page, result):
    page.goto("about:blank")
    page.set_content(result._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text().startswith("Passed")


def test_the_index_leads_to_a_folded_file(page, run):
    Path("s.yaml").write_text("columns: {x: {outliers: [iqr]}}")
    for number in range(5):
        Path(f"{number}.csv").write_text(f"x\n1\n2\n3\n4\n9{number}\n")
    run("validate", "s.yaml", *sorted(Path().glob("*.csv")), "--report", "r.html")
    page.goto(Path("r.html").resolve().as_uri())
    finding = page.get_by_text("x 94 is above 7")
    assert not finding.is_visible()
    page.get_by_role("link", name="4.csv").click()
    finding.wait_for(timeout=5000)

"""How the page is laid out on screens and on paper, and how it keeps the reader's place."""

import datetime
import re

import pytest

import harness
from graph_reports import edited_sample, printed

ANOMALIES = harness.SOURCE / "tests/samples/anomalies.v1.jsonl"
ROWS = "#queue-list tr.message"
NODE_OVERFLOW = """
    const frame = document.querySelector("#viewport").getBoundingClientRect();
    return Math.max(...[...document.querySelectorAll(".node")].map(node => node.getBoundingClientRect())
        .flatMap(box => [frame.left - box.left, box.right - frame.right]));"""


def open_all_source(browser):
    browser.run("document.querySelectorAll('.link[aria-expanded=false]').forEach(link => link.click())")


@pytest.mark.parametrize("place", [".finding", "#queue-list", "#stack-tree", "#rank-panel .stack"])
def test_a_source_link_opens_seven_readable_lines(browser, hang, place):
    browser.open(hang.page)
    browser.click(f"{place} .link", "markup_names.c:20")
    assert [line.split()[0] for line in browser.texts(f"{place} .line")] == [str(n) for n in range(17, 24)]
    (excerpt,) = browser.boxes(f"{place} .excerpt")
    lines_of_text = excerpt["height"] / min(line["height"] for line in browser.boxes(f"{place} .line"))
    assert 7 <= lines_of_text < (10 if "panel" in place else 8) and excerpt["width"] > 300


@pytest.mark.parametrize("width", [320, 390, 900, 1366])
def test_nothing_is_cut_off(browser, hang, width):
    browser.resize(width)
    for page in hang.page_with_data, printed("--html", ANOMALIES, status=0):
        browser.open(page)
        open_all_source(browser)
        browser.run("document.querySelectorAll('.marked .code').forEach(code => code.append('_long'.repeat(40)))")
        assert browser.cut_off() == []


def test_the_graph_follows_the_window_and_the_paper(browser, hang):
    def extent(axis):
        return max(box[axis] for box in browser.boxes(".node")) - min(box[axis] for box in browser.boxes(".node"))
    browser.open(hang.page)
    assert extent("x") > 400 and extent("y") == 0
    browser.resize(390)
    harness.wait_until(lambda: extent("x") == 0 and browser.run(NODE_OVERFLOW) < 0, "a narrow graph")
    browser.resize(1600)
    harness.wait_until(lambda: extent("x") > 400, "a wide graph")
    on_screen = browser.boxes(".node")
    for inches in 8.3, 3:
        assert browser.run_while_printing(NODE_OVERFLOW, inches) < 0
        harness.wait_until(lambda: browser.boxes(".node") == on_screen, "the screen's graph")


@pytest.mark.parametrize("width", [390, 1366])
def test_typing_a_rank_leaves_the_page_where_it_is(browser, hang, width):
    browser.resize(width)
    browser.open(hang.page)
    browser.run("scrollTo(0, 400)")
    browser.press("g", "1", "BACKSPACE", "3")
    assert browser.run("return scrollY") == 400
    browser.press("ENTER")
    (title,) = browser.boxes("#rank-panel h2")
    assert browser.text("#rank-panel h2") == "Rank 3" and 48 < title["y"] < 800
    assert (browser.run("return scrollY") == 400) == (width == 1366)


def test_reload_and_back_keep_the_rank_and_the_filter(browser, hang):
    def view():
        fields = [browser.all(field)[0].get_property("value") for field in ("#go-rank", "[name=tag]", "[name=text]")]
        return browser.text("#rank-panel h2"), fields, len(browser.texts(ROWS))
    browser.open(hang.page)
    first = view()
    browser.press("g", "3", "ENTER")
    browser.type("[name=tag]", "7,9")
    browser.type("[name=text]", "&lt; <!")
    filtered = "Rank 3", ["3", "7,9", "&lt; <!"], 1
    assert view() == filtered
    browser.click("nav a", "Stacks")
    browser.driver.refresh()
    assert view() == filtered
    browser.driver.get("about:blank")
    browser.driver.back()
    assert view() == filtered
    browser.click(".node", "rank 0")
    assert view() == ("Rank 0", ["0", *filtered[1][1:]], 1)
    for expected in filtered, filtered, first:
        browser.driver.back()
        harness.wait_until(lambda: view() == expected, "the earlier view")


def test_a_link_to_a_view(browser, hang):
    browser.open(hang.page, "#queues&rank=2&queue=1")
    assert browser.text("#rank-panel h2") == "Rank 2" and len(browser.texts(ROWS)) == 1
    assert browser.run("return scrollY") > 0 and 48 < browser.boxes("#queues")[0]["y"] < 400
    browser.open(hang.page, "#rank=4&class=99&queue=x&%")
    assert browser.text("#rank-panel h2") == "Rank 1" and len(browser.texts(ROWS)) == 3


def test_a_running_job_leads_with_its_anomaly(browser):
    browser.open(printed("--html", ANOMALIES, status=0))
    assert browser.text("#findings .notice") in " ".join(printed(ANOMALIES, status=0).split())
    browser.click("#findings .notice .link", "anomaly")
    assert "rank 1 spent 1.5 s" in browser.text(".anomaly[open] summary")
    assert browser.text("#rank-panel h2") == "Rank 1"


def test_a_box_names_the_peer_that_its_arrow_points_at(browser):
    browser.open(printed("--html", ANOMALIES, status=0))
    zero, one, _ = (node.get_attribute("title") for node in browser.all(".node"))
    assert "MPI_Irecv from rank 2, tag 1\n" in zero and zero.endswith("waits for rank 2")
    assert "from rank 2, tag 0 (and other peers)" in one and one.endswith("waits for rank 0; rank 2")


def test_the_date_is_that_of_the_inspection(browser, hang, tmp_path):
    browser.open(hang.page)
    day, time = re.fullmatch(r"Inspected on (\S+) at (\S+) UTC", browser.text("#date")).groups()
    inspected = datetime.datetime.fromisoformat(f"{day}T{time}+00:00").timestamp()
    assert abs(inspected - hang.snapshot.stat().st_mtime) < 600

    printed("snapshot", ANOMALIES, "-o", tmp_path / "copy", status=0)
    for snapshot in ANOMALIES, tmp_path / "copy":
        browser.open(printed("--html", snapshot, status=0))
        assert browser.text("#date") == "Inspected on 2026-12-25 at 18:32:12 UTC"
    for saved in None, 7, "<b>today":
        snapshot = edited_sample(tmp_path, lambda part: {"saved": saved} if "saved" in part else {})
        browser.open(printed("--html", snapshot))
        assert browser.text("#date") == "The snapshot has no date"


def test_any_finds_the_wildcards(browser, tmp_path):
    def add_wildcards(part):
        entries = [{"peer": peer, "tag": tag, "bytes": 4, "status": "pending", "comm": "grid", "flags": []}
                   for peer, tag in [(0, 8), ("any", 8), (0, "any")]]
        return {"receives": entries} if part.get("rank") == 1 else {}
    browser.open(printed("--html", edited_sample(tmp_path, add_wildcards)))
    browser.all("[name=queue]")[0].send_keys("receive")
    exact, any_peer, any_tag = browser.texts(ROWS)
    assert "from any 8" in any_peer and "from 0 any" in any_tag
    for peer, tag, kept in [("any", "", [any_peer]), ("", "ANY", [any_tag]), ("any", "any", []),
                            ("3", "all", [any_peer]), ("0, any", "MPI_ANY_TAG", [any_tag])]:
        browser.type("[name=peer]", peer)
        browser.type("[name=tag]", tag)
        assert browser.texts(ROWS) == kept and not browser.all("#filters input:invalid")

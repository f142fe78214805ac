"""The page of --html, in Chromium."""

import pytest

import harness
from graph_reports import MARKUP, QUOTED, edited_sample, large_job_report, printed

ROWS, INCOMPLETE = "#queue-list tr.message", "#queue-list .incomplete"


def test_it_says_what_the_text_says(browser, hang):
    browser.open(hang.page_with_data)
    said = browser.texts("h1, .finding .sentence, .finding .frame") + ["help: " + browser.text(".help .text")]
    assert said + browser.texts("p.note") == [" ".join(line.split()) for line in hang.text.splitlines() if line]
    assert browser.texts("#source .marked.bad") == [
        "16 MPI_Send(text, sizeof text, MPI_CHAR, 1, 7, markup); rank 0 (the cause)",
        "20 MPI_Recv(text, sizeof text, MPI_CHAR, 0, 8, markup, MPI_STATUS_IGNORE); rank 1 (the cause)"]
    assert sorted(browser.texts("#stack-tree > .branch :is(summary, .name, .link)")) == [
        "MPI_Barrier", "MPI_Recv", "main", "main", "markup_names.c:20", "markup_names.c:21", "rank 1",
        "ranks 0,2-3 3 ranks"]


def test_a_click_on_a_rank_and_on_a_group(browser, hang):
    browser.open(hang.page)
    assert browser.texts(".node.cycle b") == ["rank 0", "rank 1"]
    assert (len(browser.all(".edge.cycle")), len(browser.all(".edge"))) == (2, 3)
    browser.click(".node", "ranks 2-3")
    assert browser.text("#rank-panel h2") == "Rank 2" and browser.text(".node[aria-pressed=true] b") == "ranks 2-3"
    browser.click("#next-member", "")
    assert browser.texts("#rank-panel li") == [
        f"MPI_Barrier (collective #1 on {QUOTED}), which waits for rank 1", f"from rank 2, tag 9, 8 bytes, on {QUOTED}"]
    browser.click("#rank-panel .link", "whole group")
    assert [row[:12] for row in browser.texts(ROWS)] == ["3 unexpected"]

    browser.click(".node b", "rank 1")
    assert browser.text("#rank-panel h2") == "Rank 1"
    assert browser.texts("#rank-panel .frame :is(.name, .link)") == ["MPI_Recv", "main", "markup_names.c:20"]
    assert browser.text("#rank-panel .marked").startswith("20 MPI_Recv(")
    assert browser.texts("#rank-panel .queue") == [
        "send: empty", f"receive from rank 0, tag 8, 8 bytes, on {MARKUP}",
        f"unexpected from rank 0, tag 7, 8 bytes, on {MARKUP}"]
    browser.click(".finding .link", "markup_names.c:16")
    assert browser.text(".finding .marked").startswith("16 MPI_Send(")


def test_filtering_the_queues(browser, hang):
    browser.open(hang.page)
    rows = browser.texts(ROWS)
    assert rows == [f"1 receive from 0 8 8 {MARKUP} MPI_Recv markup_names.c:20 in main",
                    f"1 unexpected from 0 7 8 {MARKUP} MPI_Send markup_names.c:16 in main",
                    f"3 unexpected from 2 9 8 {QUOTED} MPI_Send markup_names.c:18 in main"]
    for field, value, kept in [("ranks", "0,2-3", rows[2:]), ("peer", "0", rows[:2]), ("tag", "7,9", rows[1:]),
                               ("text", MARKUP, rows[:2]), ("text", ".c:18", rows[2:]), ("tag", "1", [])]:
        browser.type(f"[name={field}]", value)
        assert browser.texts(ROWS) == kept
        browser.click("#filters button", "Clear")
        harness.wait_until(lambda: browser.texts(ROWS) == rows, "the filter to clear")
    browser.all("[name=queue]")[0].send_keys("receive")
    assert browser.texts(ROWS) == rows[:1]
    browser.type("[name=ranks]", "3-1")
    assert browser.text("#queue-list").startswith("Write ranks, peers and tags as 0,4-7.")


def test_names_stay_text(browser, hang, tmp_path):
    browser.open(hang.page)
    assert MARKUP in browser.texts(".node")[1] and QUOTED in browser.texts(".node")[2]
    assert len(browser.all("script")) == 2 and not browser.all("body > b, #plain b")

    def every_text(part):
        return {key: MARKUP[:8] + "><i>" for key in ("function", "file", "host", "executable") if part.get(key)}
    browser.open(printed("--html", edited_sample(tmp_path, every_text)))
    assert "</script><i>, pid" in browser.text("#rank-panel") and not browser.all("i")


def test_it_asks_for_nothing_and_runs_only_its_own_script(browser, hang):
    assert browser.open(hang.page) == set()
    assert browser.open(hang.page.replace("\n", "\r\n")) == set() and browser.texts("h1")
    assert not browser.console_errors()
    browser.open(hang.page.replace("</body>", "<script>document.title = 'ran'</script></body>"))
    assert browser.driver.title.startswith("deadlock: ")
    assert browser.driver.execute_script("return fetch('data:,text').then(() => 'sent', () => 'refused')") == "refused"
    assert all("Content Security Policy" in error for error in browser.console_errors())


def test_contents_are_there_only_when_asked_for(browser, hang):
    for page in hang.page, printed("--html", hang.snapshot):
        assert "payroll" not in page and "70 61 79" not in page
    for page in hang.page_with_data, printed("--html", "--data", hang.snapshot):
        browser.open(page)
        browser.type("[name=text]", "payroll")
        assert [row.endswith('70 61 79 72 6f 6c 6c 00 "payroll"') for row in browser.texts(ROWS)] == [True, True]


def test_an_unreadable_queue_is_never_empty(browser, tmp_path):
    edits = {1: {"sends": None, "sends_gap": "it is torn", "receives_gap": "it is long"},
             2: {"sends": [], "sends_gap": None, "receives_gap": None}}
    browser.open(printed("--html", edited_sample(tmp_path, lambda part: edits.get(part.get("rank"), {}))))
    notes = ["rank 1: send queue unknown: it is torn", "rank 1: receive queue seen in part: it is long"]
    assert browser.texts("#rank-panel .queue")[:2] == [
        "send unknown: it is torn", "receive from rank 0, tag 8, 4 bytes, on MPI_COMM_WORLD seen in part: it is long"]
    for field, value in ("tag", "99"), ("peer", "3"), ("text", "nothing"), ("ranks", "1"):
        browser.type(f"[name={field}]", value)
        assert browser.texts(INCOMPLETE) == notes and "may hold more" in browser.text("#queue-list .remark")
    browser.type("[name=ranks]", "2")
    assert browser.text("#queue-list") == "No entry matches."


def test_an_operation_that_lacks_no_partner_is_under_way(browser, tmp_path):
    def cancel_the_receive(part):
        return {"operations": [part["operations"][0] | {"flags": ["cancelled"]}]} if part.get("rank") == 1 else {}
    browser.open(printed("--html", edited_sample(tmp_path, cancel_the_receive)))
    browser.press("g", "1", "ENTER")
    assert browser.text("#rank-panel summary") == "1 under way"


def test_the_timeline_of_a_running_job(browser, build, tmp_path):
    command = [*harness.MPICH.launcher(2), build(harness.MPICH, "anomalies/steps.c"), "allreduce", "sleep", 1, 200]
    job = harness.Job([harness.MPIWHY, "run", "--", *command, "hold"], tmp_path / "log")
    sentence = "outside MPI after MPI_Allreduce"

    def page_with_anomaly():
        done = harness.mpiwhy("--html", job.pid)
        return done.returncode == 0 and sentence in done.stdout and done.stdout
    try:
        job.wait_for_output("the slow step is over")
        page = harness.wait_until(page_with_anomaly, "a running job's page with the anomaly")
    finally:
        job.stop()
    browser.open(page)
    assert browser.text("h1").startswith("running: ") and not browser.all(".cycle")
    assert "rank 1 spent" in browser.text("#findings") and browser.texts("#findings .sentence")
    browser.click(f'.span[title^="rank 1 spent"][title*="{sentence}"]', "")
    assert browser.text("#rank-panel h2") == "Rank 1"
    assert sentence in browser.text(".anomaly[open] summary") and "process" in browser.text(".anomaly[open] pre")
    assert "ends a step" in browser.text(".anomaly[open] .marked")


def test_anomalies_lie_where_they_happened(browser, tmp_path):
    second = 10**9
    anomalies = [{"kind": "gap", "rank": rank, "time": (100 - age) * second, "seen": seen * second, "call": MARKUP}
                 for rank, age, seen in [(3, 60, 15), (0, 30, 30)]]
    head = {"time": 100 * second, "anomalies": anomalies}
    browser.open(printed("--html", edited_sample(tmp_path, lambda part: head if "mpiwhy_snapshot" in part else {})))
    assert browser.texts(".lanes > button") == ["rank 0", "rank 3"]
    lane = browser.all(".lane")[0].rect
    spans = [(round((bar.rect["x"] - lane["x"]) / lane["width"], 2), round(bar.rect["width"] / lane["width"], 2))
             for bar in browser.all(".span")]
    assert spans == [(0.5, 0.5), (0, 0.25)] and browser.texts(".axis span")[0] == "\u221260 s"
    assert MARKUP in browser.texts(".anomaly")[0]


def test_the_page_of_a_job_that_could_not_be_read(browser, tmp_path):
    unread = {"presence": "unread", "gap": "it is far away"}
    unread |= {key: None for key in "threads comms recorder callers contexts runs operations steps channels "
               "last_sends past_calls sends receives unexpected".split()}
    unread |= {f"{queue}_gap": "it is far away" for queue in ("sends", "receives", "unexpected")}
    head = {"silent_nodes": [{"host": "node1", "why": "it timed out"}]}
    snapshot = edited_sample(tmp_path, lambda part: unread if "rank" in part else head if "ranks" in part else {})
    assert "could not be read" in printed("--dot", snapshot, status=2)
    browser.open(printed("--html", snapshot, status=2))
    assert browser.text("h1").startswith("unknown: ") and "ranks 0-3" in browser.text("#stack-tree .incomplete")
    assert browser.texts("p.note") == ["note: node1 did not answer: it timed out", "note: ranks 0-3: it is far away"]
    assert len(browser.texts(INCOMPLETE)) == 3 and "empty" not in browser.text("#page")


def test_by_keyboard_alone(browser, hang):
    browser.open(hang.page)
    browser.press("g", "3", "ENTER")
    assert browser.text("#rank-panel h2") == "Rank 3"
    browser.press("4", "ENTER")
    assert browser.text("#rank-panel h2") == "Rank 3"
    for _ in range(30):
        if browser.texts(".node:focus b") != ["rank 0"]:
            browser.press("TAB")
    browser.press("ENTER")
    assert browser.text("#rank-panel h2") == "Rank 0"
    browser.press("/", "mpi_recv")
    assert len(browser.texts(ROWS)) == 1


def test_light_dark_and_without_scripts(browser, hang):
    browser.open(hang.page)
    for scheme in "dark", "light":
        browser.emulate("setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        ink, back = (int(browser.all("body")[0].value_of_css_property(name).split(",")[1])
                     for name in ("color", "background-color"))
        assert (ink - back if scheme == "dark" else back - ink) > 150
    assert not browser.texts("#plain")
    browser.emulate("setScriptExecutionDisabled", value=True)
    try:
        browser.open(hang.page_with_data)
    finally:
        browser.emulate("setScriptExecutionDisabled", value=False)
    assert browser.text("#plain pre") == " ".join(hang.text.split()) and not browser.texts("#page")


@pytest.mark.slow
def test_a_halo_exchange_of_100000_ranks(browser):
    page = large_job_report("halo", "html")
    assert len(page) < 1000000
    browser.open(page)
    assert len(browser.all("*")) < 3000 and browser.all(".edge.cycle") and "left out" not in browser.text("#page")
    browser.press("g", "99999", "ENTER")
    assert browser.text("#rank-panel h2") == "Rank 99999" and "MPI_Allreduce" in browser.texts("#rank-panel .frame")


@pytest.mark.slow
def test_100000_ranks_that_have_nothing_in_common(browser):
    page = large_job_report("scattered", "html")
    assert len(page) < 6000000
    browser.open(page)
    assert len(browser.all("*")) < 3000 and "left out of this page" in browser.text("#stack-tree > .incomplete")
    first = browser.texts(ROWS)
    browser.click(".pager button", "Next")
    assert len(first) == 20 and browser.texts(ROWS) != first
    browser.type("[name=ranks]", "54321")
    assert browser.texts(INCOMPLETE)[0].startswith("rank 54321: send queue seen in part: the rest is left out")
    browser.type("[name=ranks]", "0")
    assert len(browser.texts(ROWS)) == 12


@pytest.mark.slow
def test_100000_ranks_with_their_own_errors_and_values(browser):
    page = large_job_report("errors", "html")
    assert len(page) < 1000000
    browser.open(page)
    assert len(browser.all("*")) < 3000
    browser.press("g", "1000", "ENTER")
    assert browser.text("#rank-panel .error").startswith("Rank 1000 raised KeyError: cell ")
    assert "first = 64000" in browser.texts(".variables span")
    browser.press("99998", "ENTER")
    assert "variables, and any error, are left out" in browser.text("#rank-panel")

"""The HTML report, as Chromium shows it."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

from statefuse import Memory, ValidationError
from statefuse.review import write_report
from tests.review.votes import Voting

MARKUP = "</script><!--<img src=x>$title"
# A page around the report, which uses it and prints what it saw.
DRIVER = """<meta charset="utf-8"><pre></pre><iframe src="report.html"></iframe><script>onload = () => {
  const page = frames[0].document, $ = (selector) => page.querySelector(selector);
  const all = (selector) => [...page.querySelectorAll(selector)].map((each) => each.textContent);
  const set = (id, value, event) => { $(id).value = value; $(id).dispatchEvent(new Event(event)); };
  document.querySelector("pre").textContent = JSON.stringify((() => { STEPS })());
}</script>"""


@pytest.fixture
def browse(tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")

    def run(steps):
        (driver := tmp_path / "driver.html").write_text(DRIVER.replace("STEPS", steps), "utf-8")
        flags = "--headless --no-sandbox --allow-file-access-from-files --disable-background-networking"
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
        done = subprocess.run([*command, driver.as_uri()], capture_output=True, timeout=120, check=True)
        return json.loads(unescape(re.search("<pre>(.*)</pre>", done.stdout.decode())[1]))

    return run


def test_conflicts_are_paged_searched_and_filtered(tmp_path, browse):
    memory = Voting()
    for number in range(60):
        ids = memory.vote(f"s{number}", one=f"red{number}", two=f"red{number}", three="blue")
    memory.pick(ids["three"], reason="by phone", actor_id="ada")
    memory.vote("elsewhere", namespace="other", one=1, two=2)
    assert write_report(memory, tmp_path / "report.html", namespace="n") == 60
    figures, source, first, second, (found,), (resolved,) = browse("""
        const seen = [all(".figures b"), all("tbody tr").find((row) => row.startsWith("three"))];
        seen.push(all("article").length);
        $("#next").click();
        seen.push(all("article").length);
        set("#search", "RED42 three", "input");
        seen.push(all("article"));
        set("#search", "", "input");
        set("#filter", "resolved", "change");
        return [...seen, all("article")];""")
    assert (figures[0], figures[2:4], first, second) == ("59", ["1", "3"], 50, 10) and "1 of 1" in source
    assert "s42" in found and "2 sources: one" in found and "Suggested: " in found
    assert '"blue"kept' in resolved and "Chosen by ada" in resolved and "by phone" in resolved


def test_stored_text_stays_text_and_nothing_is_fetched(tmp_path, browse):
    memory = Memory(replica_id=MARKUP)
    evidence = memory.add_evidence(MARKUP, MARKUP, source_id=memory.add_source(MARKUP, actor_id=MARKUP + "!"))
    memory.add_claim(MARKUP, MARKUP, MARKUP, MARKUP + "\u202e", evidence_ids=[evidence])
    memory.add_claim(MARKUP, MARKUP, MARKUP, 2)
    memory.resolve(memory.conflicts()[0], outcome="abstain", reason=MARKUP)
    write_report(memory, tmp_path / "report.html", namespace=MARKUP)
    linked, corners, texts = browse("""return [
        all("[src], [href]").length,
        frames[0].getComputedStyle($("article")).borderRadius,
        ["h1", "header p", "td", "h3", ".evidence", "article > p", ".side strong"].map((s) => all(s)[0])];""")
    assert (linked, corners) == (0, "10px")  # The page's own policy lets its style through.
    assert all(MARKUP in text for text in texts) and texts[-1].endswith(r'\u202e"')


def test_a_report_replaces_a_report_and_another_file_only_when_asked(tmp_path):
    (path := tmp_path / "report.html").write_text("my notes")
    with pytest.raises(ValidationError, match="overwrite"):
        write_report(Memory(), path)
    assert path.read_text() == "my notes"
    write_report(Memory(), path, overwrite=True)
    write_report(Memory(replica_id="second"), path)
    assert "Replica second" in path.read_text("utf-8")

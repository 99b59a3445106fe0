"""The console as it is deployed, and as people with other eyes and screens meet it."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from examples.console_demo import add_customers, add_runs, fill
from statefuse import Memory
from statefuse.server import Tenant
from tests.console.kit import click, press, show, statuses, told
from tests.review.votes import Voting
from tests.server.kit import ROOT
from tests.server.test_syncing import certificate
from tests.services import absent

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
NGINX = """
daemon off; pid nginx.pid; events {{}}
http {{
  access_log off; proxy_max_temp_file_size 0;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {cert}; ssl_certificate_key {key};
    location /memory/ {{ proxy_pass {url}/; proxy_http_version 1.1; }}
  }}
}}
"""


@contextmanager
def nginx(url, folder):
    """Yield the address of a proxy with TLS and a prefix. It inherits its socket, so no port is guessed."""
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or absent("needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, (cert, key) = listener.getsockname()[1], certificate(folder)
        listener.setblocking(False)
        (folder / "nginx.conf").write_text(NGINX.format(port=port, cert=cert, key=key, url=url))
        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        environment = os.environ | {"NGINX": f"{listener.fileno()};"}
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"https://127.0.0.1:{port}/memory/"
            finally:
                process.terminate()


def test_tenants_on_postgresql_are_reviewed_apart_behind_nginx_with_tls(page, serve, postgres_url, tmp_path):
    with Voting.open(postgres_url) as acme, Voting.open(postgres_url + "_other") as other:
        for subject in "ab":
            acme.vote(subject, x="red", z="green")
        other.vote("theirs", x=1, z=2)
        hub = serve({"acme": Tenant(acme), "other": Tenant(other)})
        with nginx(hub.url, tmp_path) as address:
            page.goto(f"{address}#token=acme.{ROOT}")
            expect(page.locator(".live")).to_have_text("Live")
            show(page, "inbox?order=key")
            press(page, "a", "1")
            press(page, "b")
            acme.vote("b", y="blue")
            expect(page.get_by_role("alert")).to_contain_text("This conflict has changed")
            page.reload()
            click(page, "Undo…")
            click(page, "Undo")
            told(page, "Undone.")
            assert statuses(acme) == {"a": "open", "b": "open"}
            for view, text in (
                ("browse?namespace=n", "1 to review"),
                ("search?search=blue", "n / b / p"),
                ("timeline?as_of=6", "n / a / p"),
            ):
                show(page, view)
                expect(page.locator(f"main > .{view.partition('?')[0]}")).to_contain_text(text)

            page.goto(f"{address}console/#token=other.{ROOT}")
            expect(page.locator(".count")).to_have_text("1")
            show(page, "inbox")
            expect(page.locator(".rows li")).to_contain_text(["theirs"])
            click(page, "Undo…")
            expect(page.get_by_role("dialog")).to_contain_text("There is nothing to undo")
            hub.stop()
            expect(page.locator(".live")).to_have_text("Offline")


@pytest.mark.timeout(900)
def test_axe_finds_nothing_on_any_screen_in_light_and_dark_wide_and_narrow(page, visit):
    source = AXE.read_text() if AXE.exists() else absent("needs axe: make lint-console")
    fill(memory := Memory(), shipments=1)
    add_customers(memory)
    add_runs(memory)
    claim_id = memory.get("crm", "Acme Corp", "city").claims[0].claim_id
    visit(memory, "overview")
    page.evaluate(source)
    check = """async (runOnly) => {
        const { violations } = await axe.run({ preload: false, resultTypes: ["violations"], ...runOnly });
        const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
        const main = document.querySelector("main");
        return main.scrollWidth > main.clientWidth ? [...found, "it scrolls sideways"] : found;
    }"""
    page.evaluate("document.body.append(Object.assign(new Image(), { id: 'fault', src: 'icon.svg' }))")
    assert any(problem.startswith("image-alt") for problem in page.evaluate(check, {}))
    page.evaluate("document.getElementById('fault').remove()")
    # The second look needs only the rules that colours or the layout can break.
    visual = [
        "color-contrast",
        "link-in-text-block",
        "scrollable-region-focusable",
        "button-name",
        "link-name",
    ]
    looks, found = [(390, "dark", {"runOnly": visual}), (1280, "light", {})], {}
    for view, button, drawn in [
        ("overview", None, ".figure"),
        ("inbox?resolver=latest", None, ".ready .suggested"),
        ("inbox?resolver=latest", "Keep all p", "#toast button:has(kbd)"),
        ("inbox?resolver=latest", "Undo…", "dialog code"),
        ("suspects", None, ".case.ready"),
        ("browse?namespace=crm", None, ".browse td"),
        ("search?search=city", None, ".search td"),
        ("key?namespace=crm&subject=Acme+Corp&predicate=payment_terms", None, ".history"),
        ("subject?namespace=crm&subject=Acme+Corporation", None, ".subject .history"),
        ("sources", None, ".sources td"),
        ("source?source_type=agent&actor_id=support", None, ".source td"),
        ("source?source_type=agent&actor_id=support", "Retract this source…", "dialog td"),
        ("runs", "1 failed", ".details pre"),
        ("timeline?as_of=9", None, ".timeline td"),
        ("diff?before=imported&after=38", None, ".diff td"),
        (f"graph?claim_id={claim_id}", None, ".node"),
        (f"op?op_id={claim_id}", None, "dd"),
        ("overview", "Sign out", ".gate"),
    ]:
        page.keyboard.press("Escape")
        show(page, view)
        if button:
            click(page, button)
        page.wait_for_selector(drawn)
        for width, scheme, rules in looks:
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            found |= {(view, button, problem): (width, scheme) for problem in page.evaluate(check, rules)}
    assert found == {}

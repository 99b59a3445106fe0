import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest
import urllib3
import yaml
from dockerfile_parse import DockerfileParser

from integrations.processes import free_port
from statefuse import Memory

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".venv-integrations" / "deploy-servers" / "bin"
CHART = ROOT / "deploy" / "helm" / "statefuse"
TOKEN = "a-root-token-for-this-test"
VALUES = {"image": "statefuse:test", "store": "postgresql://hub@db/memory", "secrets.STATEFUSE_TOKEN": TOKEN}


def run(program, *arguments, **environment):
    if not PROGRAMS.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Helm: run integrations/run deploy")
    return subprocess.run([PROGRAMS / program, *arguments], env=environment, capture_output=True, text=True)


def helm(*command, **values):
    return run("helm", *command, CHART, *(f"--set={name}={each}" for name, each in (VALUES | values).items()))


def rendered(**values):
    done = helm("template", "hub", **values)
    assert done.returncode == 0, done.stderr
    return {each["kind"]: each for each in yaml.safe_load_all(done.stdout) if each}


def container_of(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]


def instructions():
    with (ROOT / "deploy" / "Dockerfile").open("rb") as file:
        return [(each["instruction"], each["value"]) for each in DockerfileParser(fileobj=file).structure]


def build(folder):
    """Follow the Dockerfile with a folder for /app. Return its environment, and its instructions by name."""
    steps = [(name, value.replace("/app", str(folder))) for name, value in instructions()]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "STATEF"))
    }
    environment |= {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "UID": str(os.getuid())}
    allowed = (ROOT / ".dockerignore").read_text().split()
    for name, value in steps:
        if name == "COPY":
            *sources, target = value.split()
            (folder / target).mkdir(parents=True, exist_ok=True)
            for source in sources:
                assert f"!{source}" in allowed
                if (ROOT / source).is_dir():
                    ignore = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(ROOT / source, folder / target, ignore=ignore, dirs_exist_ok=True)
                else:
                    shutil.copy(ROOT / source, folder / target)
        elif name == "RUN":
            subprocess.run(value, shell=True, cwd=folder, env=environment, check=True)
        elif name == "ENV":
            environment |= dict(
                Template(each).substitute(environment).split("=") for each in shlex.split(value)
            )
    return environment, dict(steps)


def test_the_images_commands_install_and_start_a_hub_that_passes_its_probes(tmp_path):
    environment, image = build(tmp_path)
    environment |= {"HOST": "127.0.0.1", "PORT": str(free_port())}
    options = {"cwd": tmp_path, "env": environment, "text": True, "stderr": subprocess.PIPE}
    start, check = json.loads(image["ENTRYPOINT"]), json.loads(image["HEALTHCHECK"].partition("CMD")[2])
    assert "root token" in subprocess.run(start, **options).stderr
    assert subprocess.run(check, **options).returncode == 1

    environment |= {"STATEFUSE_TOKEN": TOKEN, "PORT": "0"}
    container = container_of(rendered(args="{--rate,100}"))
    with subprocess.Popen([*start, *container["args"]], **options) as hub:
        try:
            url = json.loads(hub.stderr.readline())["url"]
            environment["PORT"] = url.rpartition(":")[2]
            assert subprocess.run(check, **options).returncode == 0
            for probe in "startupProbe", "livenessProbe", "readinessProbe":
                assert urllib3.request("GET", url + container[probe]["httpGet"]["path"]).status == 200
            agent = Memory()
            agent.add_claim("project", "launch", "deadline", "2026-04-10")
            assert agent.sync(url, token=TOKEN).sent == 1
        finally:
            hub.terminate()
        assert "/v1/sync" in [json.loads(line)["route"] for line in hub.stderr]
    assert hub.returncode == 0
    with Memory.open(tmp_path / "data" / "hub.db", create=False) as kept:
        assert kept.status().digest == agent.status().digest


def test_the_images_user_is_a_number_that_is_not_root():
    image = dict(instructions())  # Kubernetes can hold only a number to runAsNonRoot.
    assert image["USER"] == "$UID" and int(image["ARG"].removeprefix("UID=")) > 0


def test_compose_joins_the_hub_to_postgresql_and_insists_on_secrets():
    command = "docker-compose", "--file", ROOT / "deploy" / "compose.yaml", "config", "--format", "json"
    assert "STATEFUSE_TOKEN" in run(*command, POSTGRES_PASSWORD="p").stderr
    done = run(*command, POSTGRES_PASSWORD="p@ss/word", STATEFUSE_TOKEN=TOKEN)
    assert done.returncode == 0, done.stderr
    hub, database = map(json.loads(done.stdout)["services"].get, ("hub", "postgres"))
    assert Path(hub["build"]["context"], hub["build"]["dockerfile"]).is_file()
    assert hub["environment"]["PGPASSWORD"] == database["environment"]["POSTGRES_PASSWORD"] == "p@ss/word"
    assert str(hub["ports"][0]["target"]) == dict(instructions())["EXPOSE"] and "ports" not in database


def test_the_chart_passes_lint_and_renders_replicas_that_get_their_secret():
    done = helm("lint", "--strict")
    assert done.returncode == 0, done.stdout
    objects = rendered(replicas=3)
    deployment, secret, container = objects["Deployment"], objects["Secret"], container_of(objects)
    assert deployment["spec"]["replicas"] == 3
    assert objects["Service"]["spec"]["selector"] == deployment["spec"]["template"]["metadata"]["labels"]
    assert container["envFrom"] == [{"secretRef": {"name": secret["metadata"]["name"]}}]
    assert secret["stringData"] == {"STATEFUSE_TOKEN": TOKEN} and TOKEN not in str(deployment)
    assert str(container["ports"][0]["containerPort"]) == dict(instructions())["EXPOSE"]
    objects = rendered(existingSecret="ours")
    assert "Secret" not in objects and container_of(objects)["envFrom"] == [{"secretRef": {"name": "ours"}}]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"store": "hub.db"}, "postgresql://"),
        ({"store": "postgresql://hub:secret@db/memory"}, "PGPASSWORD"),
        ({"secrets.STATEFUSE_TOKEN": ""}, "existingSecret"),
        ({"image": ""}, "set image"),
    ],
)
def test_the_chart_refuses_values_that_could_not_work(values, cause):
    done = helm("template", "hub", **values)
    assert done.returncode == 1 and cause in done.stderr

"""What `import statefuse` loads and offers."""

import pickle
import subprocess
import sys

import statefuse

PUBLIC = {name: getattr(statefuse, name) for name in statefuse.__all__ if name != "__version__"}


def test_importing_and_working_in_memory_load_no_heavy_package():
    script = "import statefuse, sys; statefuse.Memory().add_claim('a', 'b', 'c', 1); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "statefuse" in loaded
    assert not loaded & {"sqlalchemy", "networkx", "pycrdt"}


def test_every_error_has_one_root_and_mistakes_are_apart_from_bad_data():
    errors = [item for name, item in PUBLIC.items() if name.endswith("Error")]

    assert all(issubclass(error, statefuse.StateFuseError) for error in errors)
    assert not [
        e for e in errors if issubclass(e, statefuse.UsageError) and issubclass(e, statefuse.DataError)
    ]


def test_a_validation_error_can_cross_a_process_boundary():
    error = pickle.loads(pickle.dumps(statefuse.ValidationError("value", "is bad")))

    assert (error.field, str(error)) == ("value", "value: is bad")


def test_statuses_compare_and_print_as_their_text():
    status = statefuse.AnswerStatus.AGREED

    assert status == f"{status}" == str(status) == "agreed"


def test_the_command_line_loads_nothing_that_only_an_extra_installs():
    script = "import statefuse.cli, statefuse.cli._program, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "statefuse.server" in loaded
    assert not loaded & {"mcp", "fastapi", "starlette", "uvicorn", "psycopg", "openai", "pydantic"}

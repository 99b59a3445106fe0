"""Hypothesis profiles: seeded and quick by default, long and random with `--hypothesis-profile=soak`."""

from hypothesis import HealthCheck, settings

_base = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck), print_blob=True)
settings.register_profile("quick", _base, derandomize=True, max_examples=100)
settings.register_profile("soak", _base, derandomize=False, max_examples=1000)
settings.load_profile("quick")

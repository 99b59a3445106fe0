"""What may leave memory for a file or another system."""

from typing import Any, NamedTuple

from statefuse.access import Policy, Screen, logger, masked, policy_of, verdicts_for
from statefuse.errors import ValidationError
from statefuse.log import Backend
from statefuse.memory import Memory
from statefuse.values import clean_name
from statefuse.wording import counted, first_few


class Terms(NamedTuple):
    """The settings of an export or a projection."""

    policy: Policy | None
    caller: str
    include_credentials: bool

    def spelled(self) -> str:
        """Return something that changes when what may leave does."""
        is_enforced = self.policy is not None and self.policy.mode == "enforce"
        verdicts = verdicts_for(self.policy, self.caller) if is_enforced else {}
        rules = "".join(f" {label!r}:{verdict.value}" for label, verdict in sorted(verdicts.items()))
        return rules + " credentials" * self.include_credentials


def terms_of(memory: Memory, policy: object, caller: object, include_credentials: object) -> Terms:
    """Check what a caller passed."""
    if not isinstance(include_credentials, bool):
        raise ValidationError("include_credentials", "must be True or False")
    name = memory.replica_id if caller is None else clean_name(caller, "caller")
    return Terms(policy_of(policy), name, include_credentials)


class Outlet(Screen):
    """A screen that also masks credentials, and remembers on which keys it did."""

    def __init__(self, store: Backend, terms: Terms) -> None:
        super().__init__(store, terms.policy, terms.caller)
        self._masks = not terms.include_credentials
        self._masked: dict[str, None] = {}

    def masked(self, value: Any, key: object) -> Any:
        """Return a JSON value of some key, less its credentials."""
        shown = masked(value) if self._masks else value
        if shown != value:
            self._masked[masked(str(key))] = None
        return shown

    def warnings(self) -> list[str]:
        """Say where credentials were withheld, if anywhere."""
        keys = list(self._masked)
        return [f"credentials were withheld from {counted(len(keys), 'key')}: {first_few(keys)}"] * bool(keys)

    def warn(self) -> None:
        """Log the warnings."""
        for warning in self.warnings():
            logger.warning("%s", warning)

from statefuse import Memory
from statefuse.policy import Policy
from tests.recall.kit import said

RULES = """
rules:
  - {labels: [secret], action: deny, except: [root]}
  - {labels: [pii], action: redact, callers: [bot]}
"""
POLICY = Policy(RULES)
HIDDEN = "hunter2", "555-0100", "vaultname", "informant"
TOKEN = "ghp_" + "a1" * 18


def labelled(memory=None):
    """Return a memory in which the policy hides each of `HIDDEN` from bot, and the ids of its claims."""
    memory = memory or Memory(replica_id="hub")
    ids = {
        "denied": said(
            memory, "vaultname", "code", "hunter2", "It is hunter2.", by="informant", labels=["secret"]
        ),
        "redacted": said(
            memory, "desk", "phone", "555-0100", "Call 555-0100.", by="informant", labels=["PII"]
        ),
        "open": memory.add_claim("n", "door", "code", "1234"),
        "rival": memory.add_claim("n", "door", "code", "hunter2", labels=["secret"]),
    }
    memory.resolve(memory.conflicts()[0], outcome="abstain", reason="is it hunter2?")
    memory.add_derivation("copy", [ids["denied"]], [ids["open"]], explanation="not hunter2")
    return memory, ids


def leaks(thing):
    return [word for word in HIDDEN if word in str(thing)]

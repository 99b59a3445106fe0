"""Random work on a few keys and a document, and all that can be read of the result."""

from contextlib import suppress

from pycrdt import Array, Map, Text

from statefuse import ConflictError, ValidationError, ValidityInterval
from statefuse.documents._yjs import content_of

KEYS = [(namespace, subject, "p") for namespace in "nm" for subject in "ab"]
SCOPES = [{}] * 4 + [
    {"context": {"r": "eu"}},
    {"context": {"r": "us"}},
    {"validity": ValidityInterval("2001-01-01")},
]
READS = [{}, {"context": {"r": "eu"}}, {"valid_at": "2000-01-01"}]
ACTS = (
    ["add"] * 3
    + ["update", "retract", "value", "withdraw", "rule", "edit", "edit", "batch"]
    + ["resolve"] * 3
)


def edit(doc, draw):
    text, items, fields = (
        doc.get("text", type=Text),
        doc.get("items", type=Array),
        doc.get("fields", type=Map),
    )
    for _ in range(draw.randint(1, 3)):
        match draw.randrange(7):
            case 0 if len(text):
                del text[(at := draw.randrange(len(text))) : min(at + 2, len(text))]
            case 1 if len(items):
                del items[draw.randrange(len(items))]
            case 2:
                items.insert(draw.randint(0, len(items)), Map({"done": False}))
            case 3 if len(items):
                items[draw.randrange(len(items))]["done"] = draw.choice("yn")
            case 4:
                fields[draw.choice("xy")] = draw.choice("abc")
            case 5:
                fields.pop(draw.choice("xy"), None)
            case _:
                text.insert(draw.randint(0, len(text)), draw.choice(["one", "two"]))


def act(memory, draw):
    key, value = draw.choice(KEYS), draw.choice(["x", "X", "y", "z"])
    claims = [claim.claim_id for claim in memory.get(*key).claims]
    with suppress(ConflictError, ValidationError):
        match draw.choice(ACTS):
            case "update":
                memory.update_claim(*key, value, replaces=draw.choice([None, claims[:1]]))
            case "retract" if claims:
                memory.retract_claim(draw.choice(claims))
            case "value":
                memory.retract_value(*key, value)
            case "withdraw" if found := [op for op in memory.history(*key) if op.kind == "retraction"]:
                memory.retract_claim(draw.choice(found).op_id)
            case "rule":
                memory.declare_predicate(
                    key[0], "p", multi_valued=draw.random() < 0.2, compare=draw.choice([None, "text"])
                )
            case "resolve" if conflicts := list(memory.materialize().conflicts):
                conflict = draw.choice(conflicts)
                choices = [{"select": draw.choice(conflict.candidates)}] * 3 + [{"value": value}]
                choices += [{"outcome": each} for each in ("preserve", "abstain", "reopen")]
                memory.resolve(conflict, **draw.choice(choices))
            case "edit":
                with memory.document(key[0], "plan") as doc:
                    edit(doc, draw)
            case "batch":
                with memory.batch():
                    for each in "12":
                        memory.add_claim(key[0], draw.choice("ab"), "p", each)
            case _:
                memory.add_claim(*key, value, **draw.choice(SCOPES))


def documents(memory, namespaces="nm", **point):
    contents = {}
    for namespace in namespaces:
        with memory.document(namespace, "plan", **point) as doc:
            contents[namespace] = content_of(doc)
    return contents


def answers(memory, **point):
    return [memory.get(*key, **read, **point) for key in KEYS for read in READS]


def gist(memory, namespaces="nm", **point):
    """Return what a rollback restores, which is all but ids, authors and times."""
    read = [
        (a.key, a.status, sorted(a.values), [(c.value, c.context, c.validity) for c in a.claims])
        for a in answers(memory, **point)
    ]
    conflicts = [(c.key, c.status, c.values) for c in memory.materialize(**point).conflicts]
    return [each for each in read + conflicts if each[0].namespace in namespaces], documents(
        memory, namespaces, **point
    )

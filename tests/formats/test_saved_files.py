"""Files as people save them give the claims of a clean one."""

import pytest

from statefuse import FormatError
from statefuse.formats import RowError

CLEAN = "subject,predicate,value\nJosé,city,São Paulo\nAcme,price,5 €\n"
CLAIMS = [("José", "city", "São Paulo"), ("Acme", "price", "5 €")]
BODY = CLEAN.partition("\n")[2]

SAVED = {
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "space after commas": CLEAN.replace(",", ", "),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "header case": ' Subject ,"PREDICATE",Value\n' + BODY,
    "title": 'Claims; "draft, April\nExported,2026-04-10,\n,,\n' + CLEAN,
    "comment": "# one, two, three, four\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n , ,\n,,,,\n"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing delimiter below the header": "subject,predicate,value,source\n" + BODY.replace("\n", ",x,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty ends left out": "subject,predicate,value,source,evidence\n" + BODY,
    "unused column twice": "subject,predicate,value,note,note\n" + BODY,
    "joined files": CLEAN.replace("Acme", "\ufeffsubject,predicate,value\nAcme"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_claims_of_a_clean_one(load, triples, name):
    assert load(SAVED[name]).rows == 2
    assert triples() == CLAIMS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt"])
def test_json_is_read_in_any_encoding_and_under_any_name(load, triples, encoding, name):
    load('\r\n{"subject": "é", "predicate": "p", "value": 1}\r\n\r\n'.encode(encoding), name)
    assert triples() == [("é", "p", 1)]


def test_an_encoding_a_delimiter_and_a_format_can_be_named(load, triples):
    content = "subject:predicate:value\nИван:city:Москва\n".encode("cp1251")
    load(content, "a.json", format="csv", encoding="cp1251", delimiter=":")
    assert triples() == [("Иван", "city", "Москва")]


def test_windows_1252_is_noticed_late_in_a_file(load, triples):
    load(f"subject,predicate,value\na,p,{'x' * 2_000_000}\nb,p,é\n".encode("cp1252"))
    assert triples()[1] == ("b", "p", "é")


def test_tsv_is_read_with_or_without_quoting(load, triples):
    load('subject\tpredicate\tvalue\na\tp\t"Weird Al" Yankovic\nb\tp\t5" nail\nc\tp\t"x\ty"\n', "a.tsv")
    assert [value for *_, value in triples()] == ['"Weird Al" Yankovic', '5" nail', "x\ty"]


def test_a_title_that_is_the_subject_columns_name_is_not_the_header(load, triples):
    load("Flight,,\nflight,gate\nAA-1,B7\n", subject_column="flight")
    assert triples() == [("AA-1", "gate", "B7")]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (['"Heroes"', "Low"], ['"Heroes"', "Low"]),
        (['"Heroes"', '"Hello, Dolly!"', '""'], ['"Heroes"', '"Hello, Dolly!"', '""']),
        (['"Low"', '"""Heroes"""'], ["Low", '"Heroes"']),
        (['"Low"', '"two\nlines"'], ["Low", "two\nlines"]),
        (['"Paris, France"', "Porto"], ["Paris, France", "Porto"]),
    ],
)
def test_tsv_keeps_quotes_unless_the_file_shows_that_it_uses_quoting(load, triples, cells, values):
    filler = "f\tp\tx\n" * 60
    load("subject\tpredicate\tvalue\n" + filler + "".join(f"s\tp\t{cell}\n" for cell in cells), "a.tsv")
    assert [value for subject, _, value in triples() if subject == "s"] == values


def test_tsv_with_a_quoted_header_is_quoted_throughout(load, triples):
    load('"subject"\t"predicate"\t"value"\n"s"\t"p"\t"Heroes"\n', "a.tsv")
    assert triples() == [("s", "p", "Heroes")]


@pytest.mark.parametrize(
    ("saved", "named", "is_guess"),
    [
        ("utf-8", "utf-8", False),
        ("utf-8-sig", "utf-8", False),
        ("utf-16", "utf-16", False),
        ("utf-16-le", "utf-16-le", True),
        ("cp1252", "cp1252", True),
    ],
)
def test_the_report_names_the_encoding_and_warns_of_a_guess(load, saved, named, is_guess):
    report = load(CLEAN.encode(saved))
    assert report.encoding == named
    assert [f"read as {named}, which is a guess" in each for each in report.warnings] == [True] * is_guess


@pytest.mark.parametrize(
    ("encoding", "word"), [("shift_jis", "田中"), ("cp1251", "Москва"), ("cp1250", "Łódź")]
)
def test_another_encoding_is_never_misread_in_silence(load, triples, encoding, word):
    content = f"subject,predicate,value\ns,city,{word}\n".encode(encoding)
    assert load(content, encoding=encoding).warnings == []
    assert triples() == [("s", "city", word)]
    assert "--encoding" in load(content).warnings[0]


def test_a_file_that_is_not_in_the_named_encoding_is_refused(load, memory):
    with pytest.raises(FormatError, match="is not valid utf-8"):
        load(CLEAN.encode("cp1252"), encoding="utf-8")
    assert not list(memory.ops())


@pytest.mark.parametrize(
    "text",
    [
        "20°C ±1",
        "a\u200b\u200b\u200b",
        "→→→ ✓✗ ♥" * 9,
        "Ã©",
        "\x07\x1b[31m",
        "charset=cp1252 é",
        "喘旷零将喘旷零将喘",
        "\ue5d1",
        "é" * 999,
    ],
)
def test_utf_8_that_looks_odd_is_still_utf_8(load, triples, text):
    assert load(f"subject,predicate,value\ns,p,{text}\n").warnings == []
    assert triples() == [("s", "p", text)]


@pytest.mark.parametrize(
    "text",
    [
        "Müller",
        "éléphant",
        "informação",
        "“Œuvre”",
        "«\xa0Un été\xa0»…",
        "«\xa0Été\xa0»…",
        "€€€€",
        "20°C ±1",
        "Äänekoski",
    ],
)
def test_western_text_is_still_read_as_windows_1252(load, triples, text):
    load(f"subject,predicate,value\ns,p,{text}\n".encode("cp1252"))
    assert triples() == [("s", "p", text)]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("subject,predicate,value\na,p,1\nValue,Subject,Predicate\n2,b,p\n", {}),
        ("subject,predicate,value,source\na,p,1,x\nsubject,predicate,value,note\nb,p,2,y\n", {}),
        ("flight,gate,time\nF1,A1,9\ngate,flight,time\nB2,F2,10\n", {"subject_column": "flight"}),
    ],
)
def test_a_later_header_that_differs_is_refused_with_its_line(load, triples, content, options):
    with pytest.raises(RowError, match="line 3: is a header with other columns, or another order"):
        load(content, **options)
    assert triples() == []


def test_a_row_that_only_mentions_column_names_is_a_claim(load, triples):
    load("subject,predicate,value\nemail,subject,value\n")
    assert triples() == [("email", "subject", "value")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
def test_accents_in_the_first_bytes_are_read(load, triples, encoding):
    load(f"“Q3” \N{EN DASH} résumé\r\n{CLEAN}".encode(encoding))
    assert triples() == CLAIMS


def test_windows_1252_json_may_start_with_accents(load, triples):
    load('{"é":1,"value":"éàü","subject":"a","predicate":"b"}'.encode("cp1252"), "a.json")
    assert triples() == [("a", "b", "éàü")]

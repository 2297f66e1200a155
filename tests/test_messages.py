"""Every message has a code, and every code has English and Russian."""

import ast
import pickle
import re
import string
from pathlib import Path

import polars as pl
import pytest
from babel.messages.pofile import read_po

import etazh
from etazh.messages import ENGLISH, Language, Message, decode_note, encode_note
from etazh.messages.notes import join_notes, note_of, word_notes

SOURCE = Path(etazh.__file__).parent
CATALOGUES = sorted(file.stem for file in SOURCE.glob("messages/en/*.po"))
PACKAGES = sorted(path.name for path in SOURCE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists())
TAKE_A_CODE = {"Message", "note_of", "EtazhError", "BadInput", "Locked", "WorkLeft"}
RUSSIAN = Language("ru")


def entries(language, catalogue):
    """Each code and context with its texts."""
    with (SOURCE / f"messages/{language}/{catalogue}.po").open("rb") as file:
        found = [entry for entry in read_po(file, locale=language, abort_invalid=True) if entry.id]
    return {
        (entry.id[0] if entry.pluralizable else entry.id, entry.context): (
            entry.string if entry.pluralizable else (entry.string,)
        )
        for entry in found
    }


def arguments(texts):
    return {name for text in texts for _, name, _, _ in string.Formatter().parse(text) if name}


def calls_with_a_code(package):
    for file in (SOURCE / package).rglob("*.py") if (SOURCE / package).is_dir() else [SOURCE / package]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            called = ast.unparse(node.func) if isinstance(node, ast.Call) and node.args else ""
            if called in TAKE_A_CODE or (called.endswith(".text") and called != "sa.text"):
                yield f"{file.relative_to(SOURCE)}:{node.lineno}", node


@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_every_message_has_russian_with_the_same_arguments(catalogue):
    english, russian = entries("en", catalogue), entries("ru", catalogue)
    assert english.keys() == russian.keys()
    for (code, context), texts in english.items():
        translations = russian[code, context]
        assert code.startswith(f"{catalogue}.")
        assert all(texts) and all(translations), code
        assert arguments(translations) == arguments(texts), code
        if re.search(r"[a-z]+ [a-z]+", re.sub(r"\{.*?\}|`.*?`", "", texts[0])):
            assert all(re.search("[а-я]", text) for text in translations), code


@pytest.mark.parametrize("package", PACKAGES)
def test_every_message_in_the_code_is_in_a_catalogue_and_gets_its_arguments(package):
    needs = {}
    for catalogue in CATALOGUES:
        for (code, _), texts in entries("en", catalogue).items():
            needs[code] = needs.get(code, set()) | arguments(texts)
    faults = []
    for place, call in calls_with_a_code(package):
        first, given = call.args[0], {keyword.arg for keyword in call.keywords}
        if isinstance(first, ast.JoinedStr):  # such as f"labels.status_{status}"
            start = getattr(first.values[0], "value", None)
            if not (isinstance(start, str) and any(code.startswith(start) for code in needs)):
                faults.append(f"{place} has no code")
        elif isinstance(first, ast.Constant):
            if first.value not in needs:
                faults.append(f"{place} has the unknown code {first.value}")
            elif None not in given and not needs[first.value] <= given:
                faults.append(f"{place} lacks {needs[first.value] - given}")
        if "code" in given:
            faults.append(f"{place} has an argument called code, which a stored note cannot hold")
    assert faults == []


@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_every_code_in_a_catalogue_is_used(catalogue):
    files = [file for file in SOURCE.rglob("*") if file.suffix in (".py", ".html", ".js")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    whole = set(re.findall(rf"""["']({catalogue}\.\w+)["']""", source))
    starts = tuple(re.findall(rf"""["']({catalogue}\.\w*)(?:\{{|["'] ?[~+])""", source))
    assert [code for code, _ in entries("en", catalogue) if code not in whole and not code.startswith(starts)] == []


@pytest.mark.parametrize(
    ("count", "english", "russian"),
    [(1, "1 row", "1 строка"), (22, "22 rows", "22 строки"), (1011, "1,011 rows", "1\xa0011 строк")],
)
def test_numbers_and_plurals_follow_the_language(count, english, russian):
    message = Message("common.rows", count=count)
    assert (ENGLISH.word(message), RUSSIAN.word(message)) == (english, russian)


def test_a_stored_note_keeps_its_messages_and_a_users_text_stays_text():
    odd = Message("common.verbatim", text='{0} "a";\n{text.__class__}')
    nested = Message("common.several", messages=[Message("common.rows", count=2), "б"])
    note = encode_note(odd, None, nested)
    assert decode_note(note) == [odd, nested]
    assert RUSSIAN.note(note) == '{0} "a";\n{text.__class__}; 2 строки; б'


def test_notes_are_built_and_worded_by_column():
    frame = pl.DataFrame({"rows": [5, None, 1], "earlier": [None, None, encode_note(Message("common.rows", count=3))]})
    counted = pl.when(pl.col("rows").is_not_null()).then(note_of("common.rows", count="rows"))
    notes = frame.select(join_notes("earlier", counted)).to_series()
    assert word_notes(notes, ENGLISH).to_list() == ["5 rows", None, "3 rows; 1 row"]


def test_an_error_crosses_processes_and_reads_as_english():
    error = pickle.loads(pickle.dumps(etazh.BadInput("common.about", subject="a.csv", message="b")))
    assert (type(error), str(error)) == (etazh.BadInput, "a.csv: b")

"""What holds for every reader."""

import copy
import json
from types import SimpleNamespace

import pytest

from tests.formats.samples import DOCUMENTS, SAMPLES, as_lines, assert_is_the_sample, read_saved, sessions_in
from warmstart.formats import read_messages

every_sample = pytest.mark.parametrize(("rows", "flags"), SAMPLES.values(), ids=SAMPLES)

LAYOUTS = {
    "lines": as_lines,
    "windows": lambda rows: "\ufeff" + as_lines(rows).replace("\n", "\r\n"),
    "carriage returns": lambda rows: as_lines(rows).replace("\n", "\r"),
    "blank lines": lambda rows: "\n \n" + as_lines(rows).replace("\n", "\n\n"),
    "no final newline": lambda rows: as_lines(rows).rstrip(),
    "array": json.dumps,
    "array, an item a line": lambda rows: "[" + ",\n".join(map(json.dumps, rows)) + "]",
    "pretty array": lambda rows: json.dumps(rows, indent=2),
    "pretty rows": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
}


def as_objects(value):
    if isinstance(value, dict):
        return SimpleNamespace(
            **{k: v if k in ("input", "args", "arguments") else as_objects(v) for k, v in value.items()}
        )
    return tuple(map(as_objects, value)) if isinstance(value, list) else value


@every_sample
def test_messages_are_read_and_left_unchanged(rows, flags):
    given = copy.deepcopy(rows)
    transcript = read_messages(given)
    assert_is_the_sample(transcript, flags)
    transcript.calls[0].arguments.clear()
    assert given == rows


@every_sample
def test_objects_and_dicts_may_be_mixed(rows, flags):
    assert_is_the_sample(read_messages(map(as_objects, rows)), flags)
    assert_is_the_sample(read_messages([as_objects(row) if i % 2 else row for i, row in enumerate(rows)]), flags)


@every_sample
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_rows_read_alike_however_they_were_saved(tmp_path, rows, flags, layout):
    [transcript] = sessions_in(tmp_path, layout(rows))
    assert_is_the_sample(transcript, flags)
    assert transcript.session_id
    assert transcript.origin.startswith(str(tmp_path))


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_documents_read_alike_however_they_were_saved(tmp_path, document, layout):
    first, second = sessions_in(tmp_path, layout([document, document]))
    assert_is_the_sample(first)
    assert first.session_id == second.session_id == "s1"


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_a_document_can_be_settled(document):
    assert_is_the_sample(read_messages(document))


@every_sample
def test_the_plain_file_takes_messages_in_any_format(tmp_path, rows, flags):
    [transcript] = sessions_in(tmp_path, [{"session_id": "mine", "messages": rows}])
    assert_is_the_sample(transcript, flags)
    assert transcript.session_id == "mine"


@every_sample
def test_rows_of_unknown_types_are_skipped(tmp_path, rows, flags):
    unknown = {"type": "weather", "text": "private"}
    [transcript] = sessions_in(tmp_path, [unknown, *rows[:2], unknown, *rows[2:], unknown])
    assert_is_the_sample(transcript, flags)


@every_sample
def test_a_cut_last_line_is_reported_and_the_rest_is_kept(tmp_path, rows, flags):
    [transcript], [problem] = read_saved(tmp_path, as_lines(rows) + '{"type": "priv')
    assert_is_the_sample(transcript, flags)
    assert str(problem) == f"{tmp_path / 'saved.jsonl'}:{len(rows) + 1}: not valid JSON: it is cut short"
    assert not problem.stray

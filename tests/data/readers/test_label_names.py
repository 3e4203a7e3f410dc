import pandas as pd
import pytest
import xlsxwriter

from textverdict.data.readers.label_names import read_label_names
from textverdict.errors import InputError

DESCRIBED = {"refund": "money back, or a voucher", "question": ""}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", "refund\tmoney back, or a voucher\n\n question \n"),
        ("names.csv", "\ufeffrefund,money back, or a voucher\r\nquestion\r\n"),
        ("names.csv", 'Name,Description\nrefund,"money back, or a voucher"\nquestion,\n,\n'),
        ("names.csv", "id;description;label\n1;money back, or a voucher;refund\n2;;question"),
        ("names.json", '{"refund": "money back, or a voucher",\n"question": null}'),
        (
            "names.jsonl",
            '{"name": "refund", "description": "money back, or a voucher"}\n{"name": "question"}',
        ),
    ],
)
def test_names_are_read_however_they_were_typed(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_label_names(tmp_path / name) == DESCRIBED


def test_names_come_from_a_workbook_a_frame_or_a_dict(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "names.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate(DESCRIBED.items()):
            sheet.write_row(row, 0, cells)
    frame = pd.DataFrame({"what": list(DESCRIBED), "about": list(DESCRIBED.values())})
    for source in (tmp_path / "names.xlsx", frame, DESCRIBED):
        assert read_label_names(source) == DESCRIBED


def test_a_name_may_hold_a_comma_or_look_like_a_title(tmp_path):
    (tmp_path / "names.txt").write_text('lost, or stolen\n"other"\n')
    assert list(read_label_names(tmp_path / "names.txt")) == ["lost, or stolen", '"other"']
    assert list(read_label_names(["name", 2.0])) == ["name", "2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("refund\n\nlate\nRefund \n", "the name 'Refund' twice, in rows 1 and 4"),
        ("refund,money back\n,a late parcel\n", "an empty name in row 2"),
        ("\n", "has no names"),
    ],
)
def test_a_faulty_list_says_where(tmp_path, content, message):
    (tmp_path / "names.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_label_names(tmp_path / "names.csv")

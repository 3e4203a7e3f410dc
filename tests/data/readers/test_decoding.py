import pytest
from data.readers.samples import ROWS, TABLE, delimited, pairs

from textverdict.data.readers import ReadOptions, decoding, read_dataset

CHINESE = [
    "帐篷很结实，下雨也不漏水。",
    "拉链第二天就坏了，非常失望。",
    "空间很大，两个人住很舒服。",
    "味道太重，没有办法使用。",
]
RUSSIAN = ["Палатка очень прочная и не промокает.", "Молния сломалась на второй день.", "Внутри много места."]
FRENCH = [
    "Très légère et facile à monter.",
    "La fermeture a cédé dès l’été.",
    "Ça reste sec, même après l’orage.",
]
LANGUAGES = [
    ("cp1252", FRENCH),
    ("cp1252", ["A armação é ótima e não pesa.", "O fecho já não funciona.", "Há espaço para três."]),
    ("cp1252", ["It’s “waterproof” – so they say…", "Cost £40 at the café."]),
    (
        "cp1252",
        [f"We stayed dry all week long. {name}" + " It was calm." * 9 for name in ("Genève", "Málaga")],
    ),
    ("mac_roman", FRENCH),
    ("cp850", ["Schön groß für zwei.", "Der Reißverschluss hält nicht.", "Völlig überteuert."]),
    ("cp1250", ["Namiot jest świetny i łatwo się składa.", "Zamek zepsuł się już pierwszą nocą."]),
    ("cp1250", ["Stan je výborný a dobře drží.", "Zip se rozbil během první noci, škoda peněz."]),
    ("cp1254", ["Çadır çok sağlam, su geçirmiyor.", "Fermuarı ilk gün bozuldu, hiç beğenmemiştim."]),
    ("cp1251", RUSSIAN),
    ("koi8_r", RUSSIAN),
    ("cp1253", ["Η σκηνή είναι πολύ γερή και στεγνή.", "Το φερμουάρ χάλασε την πρώτη μέρα."]),
    ("cp1255", ["האוהל חזק מאוד ולא נכנסים מים.", "הרוכסן נשבר כבר ביום הראשון של הטיול."]),
    ("cp1256", ["الخيمة قوية جدا ولا يدخلها الماء.", "انكسر السحاب في اليوم الأول من الرحلة."]),
    ("gb18030", CHINESE),
    ("cp950", ["帳篷很結實，下雨也不漏水。", "拉鍊第二天就壞了，非常失望。", "空間很大，兩個人住很舒服。"]),
    (
        "cp932",
        ["テントは丈夫で、雨でも漏れません。", "二日目にファスナーが壊れました。", "中は広くて快適です。"],
    ),
    (
        "euc_jp",
        ["テントは丈夫で、雨でも漏れません。", "二日目にファスナーが壊れました。", "中は広くて快適です。"],
    ),
    (
        "cp949",
        ["텐트가 튼튼하고 비가 와도 새지 않아요.", "둘째 날에 지퍼가 고장 났어요.", "안이 넓고 편안합니다."],
    ),
]


def table(texts):
    return delimited([("text", "label"), *((text, n % 2) for n, text in enumerate(texts))])


@pytest.mark.parametrize(("encoding", "texts"), LANGUAGES)
def test_code_pages_are_guessed_and_named(write, encoding, texts):
    dataset = read_dataset(write(table(texts), encoding=encoding))
    assert dataset.texts == texts
    assert "--encoding" in dataset.source.notices[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("texts", [FRENCH, CHINESE])
def test_unicode_with_or_without_a_mark(write, encoding, texts):
    assert read_dataset(write(table(texts), encoding=encoding)).texts == texts


@pytest.mark.parametrize(("encoding", "texts"), [("utf-8", FRENCH), ("gb18030", CHINESE)])
def test_a_bad_byte_costs_one_character(write, encoding, texts):
    path = write(table(texts).encode(encoding) + b"Cut short \xff,1\n")
    dataset = read_dataset(path, ReadOptions(encoding=encoding))
    assert dataset.texts == [*texts, "Cut short \ufffd"]
    assert f"line {len(texts) + 2}" in dataset.source.warnings[0]


def test_the_first_accent_may_come_late(write):
    content = TABLE + delimited(ROWS) * 1000 + "Déjà cassé,bad\n"
    assert pairs(read_dataset(write(content, encoding="cp1252")))[-1] == ("Déjà cassé", "bad")


def test_utf8_may_start_after_the_sample_or_be_cut_by_it(write, monkeypatch):
    content = TABLE + "Déjà cassé,bad\n"
    for size in (len(TABLE), len(TABLE) + len("Déj".encode()) + 1):
        monkeypatch.setattr(decoding, "SAMPLE_BYTES", size)
        assert read_dataset(write(content)).texts[-1] == "Déjà cassé"


def test_a_stated_encoding_is_not_second_guessed(write):
    dataset = read_dataset(write(table(RUSSIAN), encoding="iso8859_5"), ReadOptions(encoding="ISO-8859-5"))
    assert dataset.texts == RUSSIAN
    assert not any("guessed" in notice for notice in dataset.source.notices)


def test_a_folder_has_one_encoding(write, tmp_path):
    texts = [*CHINESE, "好"]
    for number, text in enumerate(texts):
        write(text, f"{number % 2}/{number}.txt", "gb18030")
    assert sorted(read_dataset(tmp_path).texts) == sorted(texts)

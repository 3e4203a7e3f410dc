"""This module lists what people call their columns, in the languages that they most often work in."""

import re
import unicodedata


def name_words(name: str) -> list[str]:
    """Split a name into words without case or accents, so that `reviewText` equals ` REVIEW_TEXT `."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold().replace("ı", "i")
    bare = "".join(c for c in unicodedata.normalize("NFKD", spaced) if unicodedata.category(c)[0] != "M")
    return re.findall(r"[^\W_]+", bare)


def name_key(name: str) -> str:
    return "".join(name_words(name))


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(name_key, names.split()))


TEXT = _keys("""
    text texts sentence sentences review reviews comment comments content body message tweet tweets
    document utterance feedback description post article abstract narrative question query sms phrase
    verbatim headline input texto comentário mensagem mensaje frase reseña opinión texte commentaire avis
    kommentar nachricht inhalt satz testo commento recensione tekst treść metin yorum teks ulasan
    текст отзыв комментарий сообщение 文本 内容 评论 評論 正文 句子 评价内容 评论内容 テキスト 本文 コメント
    レビュー 텍스트 리뷰 내용 문장 نص النص
""")
# Names that can only mean the label, and names that often do.
LABEL = _keys("""
    label labels class classes target y gold etiqueta rótulo classe clase étiquette klasse etichetta
    etykieta etiket sınıf метка класс 标签 標籤 ラベル 레이블 라벨
""")
LIKELY_LABEL = _keys("""
    category categories sentiment polarity rating stars star score overall intent topic topics tag tags
    emotion emotions genre genres classification liked spam categoria sentimento sentimiento polaridade
    polaridad avaliação nota catégorie kategorie kategori kategoria bewertung stimmung duygu puan durum
    sentimen категория оценка тональность 类别 類別 分类 情感 评分 极性 カテゴリ 評価 感情 분류 평점 التصنيف
""")
ASPECT = _keys("""
    aspect aspects term aspectterm aspectterms target targetterm opiniontarget entity span aspecto aspekt
    terme termo término аспект 方面 方面词 属性词 评价对象
""")
START = _keys("start from begin startoffset startchar charstart startindex offsetstart aspectstart fromindex")
END = _keys("end to stop endoffset endchar charend endindex offsetend aspectend toindex")
ID = _keys("id ids idx index uid uuid guid pk row rownum no nr number unnamed url link 编号 序号")
TIME = _keys(
    "date time timestamp datetime created updated year month day week hour fecha datum 日期 时间 дата"
)
# Facts about a row that recur like labels, but are seldom what a model should learn.
BACKGROUND = _keys("""
    user username author annotator annotation rater reviewer location country city lang language split fold
    keyword count votes likes retweets length confidence familiarity unfamiliar age price file filename
""")
# The columns that Qualtrics and SurveyMonkey add to every export.
SURVEY_METADATA = _keys("""
    startdate enddate status ipaddress progress durationinseconds finished recordeddate responseid responseset
    recipientlastname recipientfirstname recipientemail externalreference locationlatitude locationlongitude
    distributionchannel userlanguage respondentid collectorid emailaddress firstname lastname customdata1
""")
# `predict` writes its guesses in this column.
GUESS = name_key("predicted_label")
RATING = _keys("rating ratings stars star score overall nota bewertung puan оценка 评分 評価 평점")


def is_known_name(cell: str) -> bool:
    """Say whether a cell reads as a column's name by itself."""
    words = name_words(cell)
    if not 0 < len(words) <= 3 or cell.rstrip().endswith((".", "!", "?", "。")):
        return False
    if name_key(cell) in TEXT | LABEL | LIKELY_LABEL | {"id", "aspect", "date"}:
        return True
    is_joined = " " not in cell.strip() or words[-1] in ("text", "label", "id")
    return is_joined and words[-1] in TEXT | LABEL | LIKELY_LABEL | {"id"}

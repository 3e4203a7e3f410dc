import pytest

from textverdict.language.detect import detect_language

ENGLISH = ["Where is my parcel?", "The room was clean but noisy", "card not working", "lol so good"]
OTHERS = {
    "es": ["¿Dónde está mi pedido?", "La habitación es muy bonita pero ruidosa", "no funciona la tarjeta"],
    "pt": ["Onde está o meu pedido?", "O quarto é muito bom, mas barulhento", "cartao nao funciona"],
    "fr": ["Où est mon colis ?", "La chambre est très propre mais bruyante", "ma carte ne marche pas"],
    "de": ["Wo ist mein Paket?", "Das Zimmer war sauber, aber sehr laut", "Karte geht nicht"],
    "it": ["Dove si trova il mio pacco?", "La camera è molto pulita ma rumorosa", "la carta non funziona"],
    "nl": ["Waar is mijn pakket?", "De kamer was schoon maar erg gehorig", "pas werkt niet"],
    "sv": ["Var är mitt paket?", "Rummet var rent och mycket fint", "kortet fungerar inte"],
    "pl": ["Gdzie jest moja paczka?", "Pokój był czysty, ale bardzo głośny", "karta nie działa"],
    "tr": ["Kargom nerede?", "Oda temiz ama çok gürültülü", "urun cok guzel"],
    "id": ["Paket saya di mana?", "Kamarnya bersih tapi sangat berisik", "kartu tidak bisa dipakai"],
    "vi": ["Đơn hàng của tôi ở đâu?", "Phòng sạch nhưng rất ồn"],
    "ru": ["Где мой заказ?", "Номер был чистый, но очень шумный"],
    "uk": ["Де мій пакунок?", "Номер був чистий, але дуже гучний"],
    "ar": ["أين طلبي؟", "الغرفة نظيفة لكن الضجيج في الليل مزعج جدا"],
    "hi": ["मेरा पार्सल कहाँ है?", "कमरा बहुत साफ़ था"],
    "el": ["Πού είναι το δέμα μου;"],
    "ko": ["제 택배는 어디에 있나요?", "방이 깨끗해요"],
    "zh": ["我的快递在哪里？", "房间很干净，但是太吵了", "iPhone 15 Pro Max 不错", "好"],
    "ja": ["荷物はどこですか", "部屋は清潔でした", "最高"],
    "th": ["พัสดุของฉันอยู่ที่ไหน"],
}


def test_english():
    language = detect_language(ENGLISH)
    assert (language.code, language.name, language.script) == ("en", "English", "Latin")
    assert language.english
    assert language.spaced


@pytest.mark.parametrize("code", OTHERS)
def test_other_languages(code):
    language = detect_language(OTHERS[code])
    assert language.code == code
    assert not language.english
    assert language.spaced == (code not in ("zh", "ja", "th"))


@pytest.mark.parametrize(
    "texts", [[], ["", "  "], ["123", "👍"], ["usb cable", "red shoes", "die cast toy van", "SKU-1138"]]
)
def test_text_that_shows_no_language_gets_the_english_default(texts):
    language = detect_language(texts)
    assert language.code == "und"
    assert language.english


def test_an_unlisted_language_is_not_taken_for_english():
    language = detect_language(["Kambarys buvo švarus, tačiau triukšmingas", "Kortelė neveikia"])
    assert language.code == "und"
    assert not language.english


def test_loan_words_and_emoticons_leave_english_english():
    texts = [
        "The café had a great crème brûlée",
        "I flew to São Paulo in May",
        "oh well ¯\\_(ツ)_/¯ it is ok",
    ]
    assert detect_language(texts).english


def test_links_and_handles_do_not_count():
    assert detect_language(["@the_shop @help @you 好 https://example.com/this/is/the/one"]).script == "Han"


@pytest.mark.parametrize("code", ["es", "zh"])
@pytest.mark.parametrize(("foreign", "english"), [(5, True), (30, False)])
def test_a_sizeable_foreign_share_at_the_end_of_a_file_is_seen(code, foreign, english):
    texts = [ENGLISH[1]] * (100 - foreign) * 50 + [OTHERS[code][1]] * foreign * 50
    language = detect_language(texts)
    assert (language.code, language.english) == ("en", english)
    assert language == detect_language(texts)


def test_alternating_languages_are_seen():
    assert not detect_language([ENGLISH[1], OTHERS["de"][1]] * 5000).english

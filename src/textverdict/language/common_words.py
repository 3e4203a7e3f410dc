"""The commonest words of the languages that share a script, by which they are told apart."""

# Code: (English name, script, words). Words that are also everyday English ("die", "man", "son", "to") are
# left out of the other lists, so that a short English text never looks foreign.
_LANGUAGES = {
    "en": (
        "English",
        "Latin",
        """the and of to is in it that for you was with on this are be have not but my at they we from or
        what how why when where can will would has had been were there their your our his her she he its just
        about very if out up get all i i'm it's don't can't does did please thanks good great bad after""",
    ),
    "es": (
        "Spanish",
        "Latin",
        """de la que el en y los del se las por un para con una su al lo como más pero sus ya este esta muy
        también hasta donde dónde cómo qué todo mi es está fue tengo puedo quiero gracias bueno buena cuando
        hola bien nada porque""",
    ),
    "pt": (
        "Portuguese",
        "Latin",
        """de que e da em um para é com não nao uma os se na por mais dos como mas foi ao ele das tem seu sua
        ou quando muito já está eu também só pelo pela até isso meu minha você bom obrigado onde quero""",
    ),
    "fr": (
        "French",
        "Latin",
        """de la le et les des en un du une que est qui dans par pas au sur ne se ce il sont avec mais je nous
        vous très mon ma mes c'est j'ai où à été bien merci cette tout ça votre bonjour""",
    ),
    "de": (
        "German",
        "Latin",
        """der und den von zu das mit sich des auf für ist im dem nicht ein eine als auch es aus er dass sie
        nach wird bei noch wie einen ich wir sehr aber mein meine kann wo nur kein keine habe danke leider""",
    ),
    "it": (
        "Italian",
        "Latin",
        """di e il la che è un una non del della le si con da sono ma anche più nel alla gli questo molto ho
        mio mia perché tutto ci dei grazie posso stato ottimo lo mi""",
    ),
    "nl": (
        "Dutch",
        "Latin",
        """de het een en dat op te zijn voor niet aan er ook als maar om bij nog naar uit ik je mijn heb heeft
        wel geen deze dit zeer erg goed hoe waar wordt""",
    ),
    "ca": (
        "Catalan",
        "Latin",
        "de la que el en les els amb una un és del però molt més aquest aquesta això també meu està són dels",
    ),
    "ro": (
        "Romanian",
        "Latin",
        "de și şi si la în cu pe nu un este să sa din că mai pentru foarte sunt fost dar ce meu acest bun",
    ),
    "sv": (
        "Swedish",
        "Latin",
        "och att det som en på är av för med inte den har jag ett om var mycket från hur också kan bara",
    ),
    "da": (
        "Danish",
        "Latin",
        "og det som en på er af til med ikke den har jeg et om var meget fra hvad også kan mig noget efter",
    ),
    "no": (
        "Norwegian",
        "Latin",
        "og det som en på er av til med ikke den har jeg et om var veldig fra hva også kan meg noe etter å",
    ),
    "fi": (
        "Finnish",
        "Latin",
        "ja ei että se oli hän mutta ovat kun niin myös ole tämä kuin olen minun hyvä erittäin miten vain",
    ),
    "et": (
        "Estonian",
        "Latin",
        "ja ei et oli aga kui ka oma ma väga mis või seda ning siis kuidas minu hea ole kas veel",
    ),
    "pl": (
        "Polish",
        "Latin",
        "się nie na że jest jak ale po tak za od przez dla bardzo czy jestem moje mój był tylko już gdzie",
    ),
    "cs": (
        "Czech",
        "Latin",
        "se na je že ale jak jsem jsou byl není velmi také jako když nebo už jen za od můj kde který při",
    ),
    "sk": (
        "Slovak",
        "Latin",
        "sa na je že ale ako som sú bol nie veľmi tiež keď alebo už len za od môj kde ktorý pri aj",
    ),
    "hr": (
        "Croatian",
        "Latin",
        "je se na da za su od ne koji što sa ali kao ili nije vrlo kako biti samo će smo gdje jako",
    ),
    "hu": (
        "Hungarian",
        "Latin",
        "az és hogy nem egy meg de ez csak már nagyon még vagy jó én mert nincs lehet kell hol hogyan",
    ),
    "tr": (
        "Turkish",
        "Latin",
        """ve bir bu da de çok cok için icin ile ama gibi daha ne değil degil güzel guzel iyi ürün urun yok
        kadar nasıl benim olarak hiç teşekkürler ederim""",
    ),
    "id": (
        "Indonesian",
        "Latin",
        """yang dan di ini itu dengan untuk tidak dari saya ke ada sangat bisa sudah juga akan tapi bagus aku
        apa yg gak banget belum""",
    ),
    "tl": (
        "Tagalog",
        "Latin",
        "ang ng sa na mga ako hindi ko ito naman lang po siya yung pero mo kung ka niya talaga salamat",
    ),
    "vi": (
        "Vietnamese",
        "Latin",
        "và của là có không được trong cho một này với rất tôi các những người đã để mình thì nhưng",
    ),
    "sw": (
        "Swahili",
        "Latin",
        "na ya wa kwa ni za katika kuwa sana hii lakini kama yangu hiyo nzuri wangu asante hapa kwamba",
    ),
    "ru": (
        "Russian",
        "Cyrillic",
        "и в не на что с я как это по но из очень все был было так мне меня только или где уже хороший мой",
    ),
    "uk": (
        "Ukrainian",
        "Cyrillic",
        "і в не на що з я як це по але із дуже все був було так мені мене тільки або де вже та мій",
    ),
    "bg": (
        "Bulgarian",
        "Cyrillic",
        "и в не на че с аз като това по но от много е се да за са ще съм беше само или къде",
    ),
    "sr": (
        "Serbian",
        "Cyrillic",
        "и у не на да је се за од са су као али није веома ово који што сам био само или где",
    ),
    "ar": ("Arabic", "Arabic", "في من على أن إلى عن هذا هذه مع لا ما كان التي الذي جدا لم هل أنا كل لكن"),
    "fa": ("Persian", "Arabic", "در به از که این را با است برای آن یک خیلی بود من شد هم نیست خوب اما"),
    "ur": ("Urdu", "Arabic", "کے کی میں ہے اور سے کا کو نے یہ پر ہیں نہیں بہت تھا بھی کہ"),
    "hi": ("Hindi", "Devanagari", "के है में की और से का को यह पर नहीं हैं बहुत था भी मैं अच्छा"),
    "mr": ("Marathi", "Devanagari", "आहे आणि या हे नाही मी खूप आहेत होते तर पण मला काय"),
    "ne": ("Nepali", "Devanagari", "छ र यो पनि छन् थियो धेरै छैन लागि भएको मेरो राम्रो"),
}

NAMES = {code: name for code, (name, _, _) in _LANGUAGES.items()}


def _by_script() -> dict[str, dict[str, frozenset[str]]]:
    scripts: dict[str, dict[str, frozenset[str]]] = {}
    for code, (_, script, words) in _LANGUAGES.items():
        scripts.setdefault(script, {})[code] = frozenset(words.split())
    return scripts


# Script -> language code -> words.
COMMON_WORDS = _by_script()

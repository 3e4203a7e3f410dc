"""Reviews of many kinds share some subjects, and these model-written phrases are examples of each.

A sentence encoder alone keeps "price" apart from "worth the money", and puts "disappointed" beside whatever
else sounds unhappy. The examples only tie a file's own phrases together: they never name or make a theme.
"""

import re
from typing import NamedTuple

# Words of degree and spans of time would pull unrelated phrases together.
_PADDING = re.compile(
    r"\b(very|really|so|too|quite|pretty|super|extremely|definitely|slightly|a bit|a little|kind of) (?=\w)"
    r"| (after|within|in) (\w+ ){0,3}(minute|hour|day|week|month|year|use)s?$"
)


def core_of(phrase: str) -> str:
    """Strip an English phrase of how much and how soon.

    >>> core_of("a bit too tight"), core_of("hurts after twenty minutes"), core_of("pretty")
    ('tight', 'hurts', 'pretty')
    """
    return _PADDING.sub("", phrase)


def is_verdict(phrase: str) -> bool:
    return core_of(phrase) in VERDICTS


class Subject(NamedTuple):
    # Where a file uses one of these, it makes a better name than a verb or an adjective does.
    nouns: tuple[str, ...]
    examples: tuple[str, ...]


def _phrases(listed: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in listed.split(","))


def _subject(nouns: str, others: str) -> Subject:
    return Subject(_phrases(nouns), _phrases(f"{nouns}, {others}"))


# These judge the whole purchase, and give no reason.
VERDICTS = _phrases(
    """overall, product, item, purchase, thing, stuff, one, unit, experience, place, stay, visit, choice,
    love, love it, loved, like, liked, great, good, really good, perfect, excellent, awesome, amazing,
    wonderful, fantastic, brilliant, superb, nice, fine, okay, decent, not bad, best, better, favorite, happy,
    very pleased, satisfied, enjoyed, impressed, thank you, recommend, highly recommend, a must have,
    would buy again, will buy more, will order again, will be back, glad I bought it, can't go wrong,
    five stars, one star, as expected, better than I expected, exceeded my expectations, just what I needed,
    exactly what I wanted, no complaints, no problems, no issues, problem, disappointed, disappointing,
    not happy, not impressed, not good, not as good, not for me, did not like, terrible, awful, horrible, bad,
    poor, mediocre, worst, junk, garbage, useless, annoying, frustrating, hate it, do not buy, avoid,
    buyer beware, would not recommend, won't buy again, never again, won't be back, returned it, sent it back,
    threw it away, not what I expected, expected more, regret buying, waste of time, dreadful, hopeless,
    rubbish, a joke, a pain, unusable"""
)

SUBJECTS = (
    _subject(
        "price, cost, value, value for money",
        """priced, deal, bargain, expensive, pricey, overpriced, cheap, cheaper, inexpensive, affordable,
        on sale, worth, worth it, worth the money, worth every penny, not worth it, waste of money,
        rip-off""",
    ),
    _subject(
        "delivery, shipping, packaging, courier, parcel, package",
        """shipped, delivered, packaged, arrived, received, arrived late, arrived damaged, came quickly,
        came early, never arrived, on time, took weeks to arrive, lost in the post""",
    ),
    _subject(
        "quality, build quality, construction, durability, workmanship",
        """made, built, well made, cheaply made, feels cheap, durable, sturdy, solid, flimsy, broke, broken,
        broke after a week, fell apart, fell off, cracked, snapped, ripped, wore out, rusted, holds up well,
        lasts for years, did not last, stopped working, died after a month, defective, faulty""",
    ),
    _subject(
        "performance, results",
        """works, worked, works well, works great, does the job, does what it should, does not work,
        didn't work for me, effective, made no difference, did nothing, useful, reliable""",
    ),
    _subject(
        "ease of use, setup, installation, instructions, assembly, manual",
        """easy to use, hard to use, easy, difficult, simple, confusing, complicated, intuitive, convenient,
        handy, easy to set up, install, easy to install, hard to put together, directions""",
    ),
    _subject(
        "size, sizing, fit, length",
        """fits, fits well, does not fit, true to size, small, too small, too big, too large, runs small,
        smaller than expected, too tight, loose, too short, narrow, compact, roomy, spacious, cramped,
        stays in place, keeps falling out, slips""",
    ),
    _subject("comfort", "comfortable, uncomfortable, comfy, hurts, painful, gave me blisters, itchy"),
    _subject(
        "look, design, style, appearance",
        "looks, looks great, stylish, cute, beautiful, pretty, attractive, elegant, ugly",
    ),
    _subject("color, colour, shade", "wrong color, darker than the picture, faded"),
    _subject("material, fabric", "plastic, leather, cotton, soft, too thin, scratchy, stiff"),
    _subject(
        "description, condition",
        "as described, as advertised, not as described, not as pictured, misleading, wrong item, fake",
    ),
    _subject(
        "customer service, service, customer support, support, staff, seller",
        """waiter, waitress, hostess, receptionist, manager, rude, friendly, polite, attentive,
        helpful staff, unhelpful, refund, warranty, never replied, no response, ignored us""",
    ),
    _subject("wait, queue", "waiting time, waited an hour, kept waiting, long line"),
    _subject("weight", "light, lightweight, light weight, heavy, bulky, portable"),
    _subject("smell, scent, fragrance, odor", "aroma, smells, smells good, stinks"),
    _subject("taste, flavor", "tastes, delicious, tasty, yummy, bland, too sweet, too salty, bitter, stale"),
    _subject("sound, sound quality, noise, volume", "sounds, bass, loud, noisy, quiet, muffled, tinny"),
    _subject("battery, battery life, charging", "charger, holds a charge, won't charge, drains quickly"),
    _subject("connection, bluetooth, wifi, signal", "pairing, keeps disconnecting, won't connect"),
    _subject("bugs, crashes", "keeps crashing, freezes, buggy, glitchy, error message, won't load"),
    _subject("cleanliness", "clean, spotless, dirty, filthy, stained, easy to clean"),
    _subject(
        "story, plot, ending",
        """interesting, gripping, exciting, entertaining, couldn't put it down, boring, predictable,
        lost my attention""",
    ),
    _subject("writing, author", "writer, well written, badly written, prose, easy to follow"),
    _subject("atmosphere, decor", "ambience, cozy, romantic, crowded"),
    _subject("location", "neighborhood, close to the station, within walking distance"),
)

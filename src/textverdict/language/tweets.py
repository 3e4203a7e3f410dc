"""The tweet clean-up of the BERT against TF-IDF study."""

import html
import re

_LINK = re.compile(r"https?://\S+|www\.\S+")
_MENTION = re.compile(r"(?<!\w)@\w+")
_HASHTAG = re.compile(r"(?<!\w)#\w+")


def clean_tweet(text: str) -> str:
    """Each link, mention and hashtag becomes one fixed word."""
    return _HASHTAG.sub("hashtag", _MENTION.sub("entity", _LINK.sub("link", html.unescape(text))))

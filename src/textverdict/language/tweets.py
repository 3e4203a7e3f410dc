"""This module cleans tweets in the way that the study of BERT against TF-IDF did."""

import html
import re

_LINK = re.compile(r"https?://\S+|www\.\S+")
_MENTION = re.compile(r"(?<!\w)@\w+")
_HASHTAG = re.compile(r"(?<!\w)#\w+")


def clean_tweet(text: str) -> str:
    """Replace each link, mention and hashtag with one fixed word."""
    return _HASHTAG.sub("hashtag", _MENTION.sub("entity", _LINK.sub("link", html.unescape(text))))

"""No model can be certain, so a confidence is never rounded up to 100%."""


def rounded_confidence(confidence: float, digits: int = 4) -> float:
    """Round a confidence for a file, keeping it below 1.

    >>> rounded_confidence(0.123456), rounded_confidence(0.99999)
    (0.1235, 0.9999)
    """
    return round(min(confidence, 1 - 10.0**-digits), digits)


def confidence_percent(confidence: float, digits: int = 0) -> str:
    """Write a confidence as a percentage with `digits` decimals.

    >>> confidence_percent(0.994), confidence_percent(0.996), confidence_percent(1.0, 1)
    ('99%', '>99%', '>99.9%')
    """
    shown = f"{confidence:.{digits}%}"
    return f">{1 - 0.01 * 10.0**-digits:.{digits}%}" if shown.startswith("100") else shown

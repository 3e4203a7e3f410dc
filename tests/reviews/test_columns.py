from datetime import date, datetime

import pytest

import textverdict as tv


def rows(**columns):
    cells = zip(*columns.values(), strict=True)
    return [{"text": "the price is awful", **dict(zip(columns, row, strict=True))} for row in cells]


@pytest.mark.parametrize(
    "days",
    [
        ["2024-02-03", "2024-11-20T23:30:00-05:00"],
        ["03/02/2024", "20/11/2024"],
        ["2/3/24", "11/20/24 4:05 PM"],
        ["3 Feb 2024", "Reviewed in Canada on November 20, 2024"],
        ["2024年2月3日", "2024/11/20"],
        [date(2024, 2, 3), datetime(2024, 11, 20, 9)],
        [20240203, 20241120],
        [45325, 45616.5],
        [1706961600, 1732104000000],
    ],
)
def test_dates_are_read_however_they_are_written(analyse, days):
    timeline = analyse(rows(posted=[*days, None])).timeline
    assert (timeline.column, timeline.starts) == ("posted", ("2024-02-01", "2024-11-01"))


@pytest.mark.parametrize(
    ("days", "period", "first"),
    [
        (["2024-02-03", "2024-03-20"], "week", "2024-01-29"),
        (["2024-02", "2024-03"], "month", "2024-02-01"),
        (["2014-02-03", "2024-03-20"], "quarter", "2014-01-01"),
        (["1970-01-02", *["2024-02-03", "2024-03-20"] * 30], "week", "1969-12-29"),
    ],
)
def test_the_period_suits_the_span_of_the_dates(analyse, days, period, first):
    timeline = analyse(rows(date=days)).timeline
    assert (timeline.period, timeline.starts[0]) == (period, first)


@pytest.mark.parametrize(
    ("name", "cells", "scale", "mean"),
    [
        ("Rating", ["4", "2.0", "3,0", "", "n/a"], 5, 3),
        ("verdict", ["4 stars", "1 star", "4.0 out of 5 stars"], 5, 3),
        ("x", ["4/5", "2 / 5", "6/10"], 5, 3),
        ("x", ["★★★★☆", "⭐⭐"], 5, 3),
        ("review_score", [9, 2, 10], 10, 7),
        ("stars", [1, 1], 5, 1),
        ("stars", [*[4] * 60, 55], 5, 4),
    ],
)
def test_ratings_are_read_however_they_are_written(analyse, name, cells, scale, mean):
    found = analyse(rows(**{name: cells}))
    assert (found.ratings.column, found.ratings.scale, found.ratings.mean) == (name, scale, mean)
    assert (found.reviews, found.timeline) == (len(cells), None)


def test_the_date_of_a_reply_is_not_the_reviews(analyse):
    assert analyse(rows(repliedAt=["2024-05-01"], at=["2024-02-03"])).timeline.column == "at"


def test_other_numbers_are_neither_dates_nor_ratings(analyse):
    found = analyse(rows(id=[45325, 45616], quantity=[1, 4], helpful_score=[2, 5], time=["9:30", "12:15"]))
    assert (found.timeline, found.ratings, found.warnings) == (None, None, ())


@pytest.mark.parametrize(
    ("columns", "flag", "message"),
    [
        ({"date": ["03/02/2024", "04/05/2024"]}, "time_column", "the day or the month first"),
        ({"date": ["13/02/2024", "02/13/2024", "03/02/2024"]}, "time_column", "the day or the month first"),
        ({"date": ["soon", "later"]}, "time_column", "'soon', which is not a date"),
        ({"rating": ["good", "bad"]}, "rating_column", "'good', which is not a rating"),
    ],
)
def test_an_unreadable_column_is_an_error_if_named_and_otherwise_a_warning(analyse, columns, flag, message):
    with pytest.raises(tv.InputError, match=message):
        analyse(rows(**columns), **{flag: next(iter(columns))})
    found = analyse(rows(**columns))
    assert (found.timeline, found.ratings) == (None, None)
    assert [message in warning for warning in found.warnings] == [True]


def test_two_likely_columns_are_named_and_a_flag_settles_it(analyse):
    data = rows(food_rating=[1, 2], service_rating=[4, 5])
    assert "'food_rating', 'service_rating'" in analyse(data).warnings[0]
    assert analyse(data, rating_column=3).ratings.mean == 4.5
    assert analyse(data, rating_column="none").warnings == ()
    with pytest.raises(tv.InputError, match="no column 'stars'"):
        analyse(data, rating_column="stars")


def test_a_few_unreadable_cells_are_named_and_their_reviews_still_count(analyse):
    found = analyse(rows(date=[*["2024-02-03"] * 9, "yesterday"]))
    assert (found.themes[0].faulted_in, found.timeline.reviews) == (10, (9,))
    assert "in 1 of its rows (10), such as 'yesterday'" in found.warnings[0]

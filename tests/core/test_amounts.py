import pytest

from stable_aad.core.amounts import count, money
from stable_aad.reports.html.text import number


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (999, "999"),
        (999.6, "1k"),
        (12_345, "12.3k"),
        (999_499, "999k"),
        (999_600, "1M"),
        (999_600_000, "1G"),
        (2.5e12, "2,500G"),
    ],
)
def test_a_count_takes_the_unit_of_its_rounded_value(value, text):
    assert count(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.00001234, "0.00001234"),
        (1.23456, "1.235"),
        (9999.6, "9,999.6"),
        (123456.7, "123,457"),
    ],
)
def test_a_cost_has_no_exponent(value, text):
    assert money(value) == text


def test_a_page_rounds_a_number_without_an_exponent():
    assert [number(value, 3) for value in (999.6, 1234.5, 0.12345)] == ["1000", "1230", "0.123"]

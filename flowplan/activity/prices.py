"""What a message cost, at the list prices that genai-prices bundles.

Asking the library about each message would take most of a report's time. A price is linear within
one model, period and tier, so the library is asked once for each of those, for its rates.
"""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices, calc_unit_price

from flowplan.activity.usage import Message

_PERIOD = 1800  # Seconds. Prices change at midnight UTC, and off-peak ones on the half hour.
_US_ONLY = (
    1.1  # Claude Code's own tally adds this for inference kept in the US. The library does not.
)
_BEDROCK = re.compile(r"^([\w-]+\.)?anthropic\.")
_RELEASE = re.compile(r"([-@]\d{8}|-\d{4}-\d\d-\d\d|-latest)?(-v\d+(:\d+)?)?$")


class _Rates(NamedTuple):
    """Dollars for one of each."""

    input: float
    output: float
    cache_write: float
    hour_write: float
    cache_read: float
    search: float


def price(message: Message) -> float | None:
    """In dollars. None when there is no price for this model, or for its fast mode."""
    tokens = message.tokens
    tiers = _tiers(message.model, int(message.at // _PERIOD), message.speed, message.tier)
    for start, rates in tiers:
        if tokens.prompt > start:
            usd = (
                tokens.input * rates.input
                + tokens.output * rates.output
                + (tokens.cache_write - message.hour_writes) * rates.cache_write
                + message.hour_writes * rates.hour_write
                + tokens.cache_read * rates.cache_read
            )
            return (
                usd * (_US_ONLY if message.region == "us" else 1) + message.searches * rates.search
            )
    return None


@cache
def _tiers(name: str, period: int, speed: str, tier: str) -> list[tuple[int, _Rates]]:
    """The rates for prompts over each size, from the largest size down."""
    if not (model := _model(name)):
        return []
    when = datetime.fromtimestamp(period * _PERIOD, UTC)
    context = {"service_tier": tier, "processing": tier}
    prices = model.get_prices(when, context | {"speed": speed})
    if speed == "fast" and prices == model.get_prices(when, context):
        return []  # It costs more, by an amount that the library does not know.
    listed = {key: value for key, value in vars(prices).items() if value is not None}
    tiered = [value for value in listed.values() if isinstance(value, TieredPrices)]
    starts = {-1, *(step.start for value in tiered for step in value.tiers)}
    return [
        (start, _rates(**{k: calc_unit_price(v, 1, start + 1, 1) for k, v in listed.items()}))
        for start in sorted(starts, reverse=True)
        if listed
    ]


@cache
def _rates(**listed: Decimal) -> _Rates:
    # To the library, cached tokens are a part of the input.
    units = (
        Usage(input_tokens=1),
        Usage(output_tokens=1),
        Usage(input_tokens=1, cache_write_tokens=1),
        Usage(input_tokens=1, cache_write_tokens=1, cache_write_1h_tokens=1),
        Usage(input_tokens=1, cache_read_tokens=1),
        Usage(web_searches=1),
    )
    return _Rates(*(float(ModelPrice(**listed).calc_price(unit)["total_price"]) for unit in units))


@cache
def _model(name: str) -> ModelInfo | None:
    name = name.lower().rpartition("/")[2].removesuffix("[1m]")  # A gateway adds "anthropic/".
    provider = "aws" if _BEDROCK.match(name) else None
    try:
        _, model = get_snapshot().find_provider_model(name, None, provider, None)
    except LookupError:
        return None
    # The library matches by prefix, and would take a claude-opus-4-10 for claude-opus-4-1.
    return model if _identity(model.id) == _identity(name) else None


def _identity(name: str) -> tuple[set[str], list[str]]:
    """The words and version of a name, so that claude-4-opus is claude-opus-4-0-20250514."""
    name = _RELEASE.sub("", _BEDROCK.sub("", name.lower()))
    version = re.findall(r"\d+", name)
    return set(re.findall("[a-z]+", name)), version[:-1] if version[-1:] == ["0"] else version

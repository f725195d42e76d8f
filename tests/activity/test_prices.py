import random
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from flowplan.activity.prices import price
from flowplan.activity.usage import Message, Tokens

JUNE = datetime(2026, 6, 1, tzinfo=UTC).timestamp()


def priced(model, **more):
    return price(Message("m", JUNE, model, Tokens(1000, 100), **more))


def test_every_price_is_the_librarys_own_for_that_request():
    chance = random.Random(1)
    (anthropic,) = (provider for provider in providers if provider.id == "anthropic")
    for model in anthropic.models * 20:
        prompt = chance.choice([5000, 100_000, 100_001, 200_000, 200_001, 900_000])
        written, read, hour = chance.randrange(1000, 2000), prompt - 3000, chance.randrange(1000)
        tokens = Tokens(prompt - written - read, chance.randrange(5000), written, read)
        at = JUNE + chance.uniform(-200, 200) * 86_400
        can_hurry = any(variant.when == {"speed": "fast"} for variant in model.price_variants or ())
        speed = chance.choice(["fast", "standard"]) if can_hurry else "standard"
        used = Usage(
            input_tokens=prompt,
            output_tokens=tokens.output,
            cache_write_tokens=written,
            cache_write_1h_tokens=hour,
            cache_read_tokens=read,
            web_searches=2,
        )
        expected = calc_price(
            used,
            model.id,
            genai_request_timestamp=datetime.fromtimestamp(at, UTC),
            price_context={"speed": speed},
        )
        message = Message("m", at, model.id, tokens, hour_writes=hour, searches=2, speed=speed)
        assert price(message) == pytest.approx(float(expected.total_price)), message


@pytest.mark.parametrize(
    ("name", "usd"),
    [
        ("claude-opus-4-20250514", 0.0225),
        ("claude-3-5-haiku-20241022", 0.0012),
        ("claude-sonnet-4-5@20250929", 0.0045),
        ("claude-sonnet-4-5[1m]", 0.0045),
        ("anthropic/claude-sonnet-4.5", 0.0045),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.0045),
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.00495),
    ],
)
def test_a_models_other_names(name, usd):
    assert priced(name) == pytest.approx(usd)


@pytest.mark.parametrize(
    "name", ["claude-opus-4-10", "claude-27", "claude-haiku-4-5-distilled", "sonnet", "mine", ""]
)
def test_a_name_that_only_resembles_a_models_has_no_price(name):
    assert priced(name) is None


def test_fast_mode_is_not_sold_at_the_ordinary_price():
    assert priced("claude-opus-4-5", speed="fast") is None

def discount(cents, percent):
    """The amount taken off, rounded down to a whole cent."""
    if not 0 <= percent <= 100:
        raise ValueError("percent must be between 0 and 100")
    return cents * percent // 100

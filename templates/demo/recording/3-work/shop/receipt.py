from shop.discount import discount
from shop.money import dollars


def receipt(cart, percent=0):
    off = discount(cart.total(), percent)
    lines = [f"{name} {dollars(cents)}" for name, cents in cart.lines]
    if off:
        lines.append(f"{percent}% off -{dollars(off)}")
    return "\n".join([*lines, f"total {dollars(cart.total() - off)}"])

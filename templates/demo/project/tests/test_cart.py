import unittest

from shop.cart import Cart


class CartTest(unittest.TestCase):
    def test_total(self):
        cart = Cart()
        cart.add("tea", 350)
        cart.add("cup", 900)
        self.assertEqual(cart.total(), 1250)

import unittest

from shop.cart import Cart
from shop.receipt import receipt


class ReceiptTest(unittest.TestCase):
    def test_shows_the_discount(self):
        cart = Cart()
        cart.add("cup", 900)
        self.assertEqual(receipt(cart, 10), "cup $9.00\n10% off -$0.90\ntotal $8.10")

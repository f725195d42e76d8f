import unittest

from shop.money import dollars


class MoneyTest(unittest.TestCase):
    def test_always_shows_two_decimals(self):
        self.assertEqual(dollars(905), "$9.05")

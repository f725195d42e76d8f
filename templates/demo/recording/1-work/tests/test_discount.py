import unittest

from shop.discount import discount


class DiscountTest(unittest.TestCase):
    def test_rounds_down(self):
        self.assertEqual(discount(999, 10), 99)

    def test_refuses_more_than_everything(self):
        self.assertRaises(ValueError, discount, 100, 101)

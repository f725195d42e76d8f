"""Recipes: `.flow` files, and running them."""

"""Defines the functions, their typed operations, and the models that compute them."""

"""Handing books out, saving answers and reviewing them."""

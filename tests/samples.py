"""Seeded contents for tables and files."""

import random


def rows(start, stop):
    return "id,name\n" + "".join(f"{i},n{i * 7919 % 10007}\n" for i in range(start, stop))


def noise(seed, size):
    return random.Random(seed).randbytes(size)

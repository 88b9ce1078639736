"""Prints a seed for the fuzzer of Go's tables: the .gopclntab of Go 1.20 for one function, with another inlined in it."""

import struct
import sys

names, units, paths = b"main.f\0main.g\0", struct.pack("<I", 0), b"f.go\0"
# At offset 1: the value 0 for 64 bytes of code.
values = b"\0\x02\x40\0"
record = struct.pack("<10I4B3I4I", 0, 0, 0, 0, 1, 1, 1, 3, 0, 7, 0, 0, 0, 4, 0, 0, 1, 0, 0, 0, 8)
parts = [names, units, paths, values, struct.pack("<4I", 0, 16, 64, 0) + record]
offsets = [72 + sum(map(len, parts[:i])) for i in range(len(parts))]
sys.stdout.buffer.write(struct.pack("<I4B8Q", 0xFFFFFFF1, 0, 0, 1, 8, 1, 1, 0, *offsets) + b"".join(parts))

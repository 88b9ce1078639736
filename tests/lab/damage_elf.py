"""damage_elf.py PROGRAM DIRECTORY: writes copies of a program that still run, but whose other contents are damaged."""

import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path

SECTION_TABLE_OFFSET, SECTION_COUNT, SECTION_HEADER_SIZE = 0x28, 0x3C, 64
SHF_COMPRESSED = 0x800


def section_header(data, name):
    """The offset of that section's header."""
    (table,) = struct.unpack_from("<Q", data, SECTION_TABLE_OFFSET)
    count, names_index = struct.unpack_from("<HH", data, SECTION_COUNT)
    (names,) = struct.unpack_from("<Q", data, table + names_index * SECTION_HEADER_SIZE + 24)
    headers = (table + i * SECTION_HEADER_SIZE for i in range(count))
    return next(at for at in headers if data.startswith(name + b"\0", names + struct.unpack_from("<I", data, at)[0]))


def no_sections(data):
    struct.pack_into("<Q", data, SECTION_TABLE_OFFSET, 1 << 40)


def random_debug_data(data):
    for name in (b".debug_info", b".debug_line", b".eh_frame"):
        start, size = struct.unpack_from("<QQ", data, section_header(data, name) + 24)
        data[start + 12 : start + size] = random.Random(1).randbytes(size - 12)


def huge_debug_data(data):
    """A gibibyte of zeros, compressed."""
    packer = zlib.compressobj(9, strategy=zlib.Z_RLE)
    block = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    contents = struct.pack("<IIQQ", 1, 0, 1 << 30, 1) + block + block[2:] * 1023
    header = section_header(data, b".debug_info")
    data += bytes(-len(data) % 8)
    struct.pack_into("<Q", data, header + 8, SHF_COMPRESSED)
    struct.pack_into("<QQ", data, header + 24, len(data), len(contents))
    data += contents


for damage in (no_sections, random_debug_data, huge_debug_data):
    program = bytearray(Path(sys.argv[1]).read_bytes())
    damage(program)
    copy = Path(sys.argv[2], damage.__name__.replace("_", "-"))
    copy.write_bytes(program)
    copy.chmod(0o755)
    subprocess.run([copy], check=True)

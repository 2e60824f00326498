import zlib


def line(fields, version=1):
    body = f"WS{version},{fields}".encode()
    return b"$%s*%08X\r\n" % (body, zlib.crc32(body))

"""client.py DELAY_MS RETRIES: asks the server of known.c for prices, beside idle threads and a ticker."""

import os
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def tick():
    while True:
        time.sleep(0.01)


def connect_with_retry(retries):
    for _ in range(retries):
        time.sleep(0.1)
    return socket.create_connection((os.environ["SERVER"], 5432))


def fetch_price(server, delay_ms):
    server.sendall(b"%d\n" % delay_ms)
    return server.recv(1)


def main():
    threading.Thread(target=tick, daemon=True).start()
    server = connect_with_retry(int(sys.argv[2]))
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            pool.submit(fetch_price, server, int(sys.argv[1])).result()


main()

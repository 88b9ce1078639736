"""faulty_api.py PORT DIR ANSWER...: gives the answers that a real API server cannot be made to give on demand."""

import http.server
import itertools
import json
import pathlib
import ssl
import sys
import time

port, directory, answers = int(sys.argv[1]), pathlib.Path(sys.argv[2]), sys.argv[3:]
generations = itertools.count(1)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        """Answers as for a DaemonSet that is upgraded between any two requests."""
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"metadata": {"generation": next(generations)}}).encode())

    def do_PATCH(self):
        request = {
            "time": time.monotonic(),
            "path": self.path,
            "type": self.headers["Content-Type"],
            "authorization": self.headers["Authorization"],
            "body": json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
        }
        with open(directory / "requests", "a") as log:
            print(json.dumps(request), file=log)
        answer = answers.pop(0) if answers else "200"
        if answer == "stall":
            time.sleep(60)
            return
        self.send_response_only(int(answer.removesuffix("-cut")))
        if answer == "429":
            self.send_header("Retry-After", "2")
        self.send_header("Content-Length", "9" if answer.endswith("-cut") else "0")
        self.end_headers()


server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(directory / "ca.pem", directory / "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
(directory / "listening").touch()
server.serve_forever()

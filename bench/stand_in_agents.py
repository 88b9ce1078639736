"""stand_in_agents.py PORT SECRET_DIR LINE_FILE PODS WORKLOADS: answers for any number of nodes, on 127.0.0.1.

Each answer has PODS copies of the line that a real agent gave for one pod, with WORKLOADS different workloads over all answers.
"""
import itertools
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

port, secret, line_file, pods, workloads = sys.argv[1:]
with open(line_file, "rb") as file:
    line = file.read()
numbers = itertools.count()


class Agent(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        names = (b"service-%d" % (next(numbers) % int(workloads)) for _ in range(int(pods)))
        body = b"0 0\n" + b"".join(line.replace(b"some-service", name) for name in names)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(f"{secret}/tls.crt", f"{secret}/tls.key")
ThreadingHTTPServer.request_queue_size = 1024
server = ThreadingHTTPServer(("127.0.0.1", int(port)), Agent)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()

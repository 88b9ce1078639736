"""A stand-in for a runtime's side of NRI. Its socket is DIRECTORY/nri.sock.

  nri_runtime.py serve DIRECTORY NAME VERSION   lists the containers of DIRECTORY/listed, one to a line and to a message;
                                                all in one message if DIRECTORY/unsplit exists
  nri_runtime.py call DIRECTORY WHAT CONTAINER  prints the status of the answer, and the nanoseconds that it took
  nri_runtime.py sample DIRECTORY               writes a request's payload there, for the fuzzer

WHAT is start or stop, as up to NRI 0.11; a method's name, as from 0.12; or garbage. A container is JSON.
"""
import json
import os
import socket
import struct
import sys
import threading
import time

PLUGIN, RUNTIME = 1, 2
REQUEST, RESPONSE = 1, 2


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def pairs(number, mapping):
    return b"".join(field(number, field(1, key) + field(2, value)) for key, value in mapping.items())


def take_varint(data):
    length = next(i for i, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[:length])), data[length:]


def decode(data):
    fields = {}
    while data:
        tag, data = take_varint(data)
        value, data = take_varint(data)
        if tag & 7 == 2:
            value, data = data[:value], data[value:]
        fields[tag >> 3] = value
    return fields


def pod_of(spec):
    name = spec.get("pod", "cart")
    return (field(1, "id-" + name) + field(2, name) + field(3, "uid-" + name) + field(4, spec.get("namespace", "shop")) +
            pairs(5, spec.get("labels", {})) + pairs(6, spec.get("annotations", {})))


def container_of(spec):
    return (field(1, spec["id"]) + field(2, "id-" + spec.get("pod", "cart")) + field(3, spec.get("name", spec["id"])) +
            field(4, spec.get("state", 3)) + pairs(6, spec.get("own_annotations", {})) +
            field(8, spec.get("env", "") + "x" * spec.get("padding", 0)) + field(11, field(5, spec.get("cgroup", ""))) +
            field(12, spec.get("pid", 0)) + field(22, field(2, spec.get("digest", "")) + field(3, spec.get("config_digest", ""))))


class Plugin:
    def __init__(self, connection):
        self.connection, self.reader = connection, connection.makefile("rb")
        self.calls = -1

    def send(self, channel, call, kind, body):
        message = struct.pack(">IIBB", len(body), call, kind, 0) + body
        # The header is cut in two, as it may be.
        cuts = [0, *range(3, len(message), 4096), len(message)]
        self.connection.sendall(b"".join(struct.pack(">II", channel, end - start) + message[start:end]
                                         for start, end in zip(cuts, cuts[1:])))

    def receive(self):
        _, length = struct.unpack(">II", self.reader.read(8))
        message = self.reader.read(length)
        return struct.unpack(">I", message[4:8])[0], decode(message[10:])

    def call(self, method, payload):
        self.calls += 2
        self.send(PLUGIN, self.calls, REQUEST, field(1, "nri.pkg.api.v1alpha1.Plugin") + field(2, method) + field(3, payload))
        call, response = self.receive()
        assert call == self.calls
        return decode(response.get(1, b"")).get(1, 0), decode(response.get(2, b""))

    def register(self, name, version, listed):
        call, _ = self.receive()
        self.send(RUNTIME, call, RESPONSE, b"")
        _, answer = self.call("Configure", field(2, name) + field(3, version))
        if os.path.exists("unsplit"):
            whole = b"".join(field(1, pod_of(spec)) + field(2, container_of(spec)) for spec in listed)
            assert self.call("Synchronize", whole) == (0, {})
            return answer[2]
        # Each container comes a message before its pod.
        for spec in listed:
            for part in field(2, container_of(spec)), field(1, pod_of(spec)):
                assert self.call("Synchronize", part + field(3, 1)) == (0, {2: 1})
        assert self.call("Synchronize", b"") == (0, {})
        return answer[2]


def request_of(what, spec):
    if what == "garbage":
        return "StateChange", b"\xff" * 50
    if what == "start":
        return "StateChange", field(1, 6) + field(2, pod_of(spec)) + field(3, container_of(spec))
    return {"stop": "StopContainer"}.get(what, what), field(1, pod_of(spec)) + field(2, container_of(spec))


def listen(path):
    if os.path.exists(path):
        os.unlink(path)
    return socket.create_server(path, family=socket.AF_UNIX)


def serve(name, version):
    plugins, control, nri = [], listen("control.sock"), listen("nri.sock")

    def take_plugins():
        while True:
            plugin = Plugin(nri.accept()[0])
            listed = [json.loads(line) for line in open("listed")] if os.path.exists("listed") else []
            if plugin.register(name, version, listed) & 0x20:
                plugins.append(plugin)
                print("registered", flush=True)

    threading.Thread(target=take_plugins, daemon=True).start()
    while True:
        with control.accept()[0] as client:
            request = request_of(*json.loads(client.makefile().readline()))
            began = time.monotonic_ns()
            status, _ = plugins[-1].call(*request)
            client.sendall(f"{status} {time.monotonic_ns() - began}".encode())


def call(what, container):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect("control.sock")
        server.sendall(json.dumps([what, json.loads(container)]).encode() + b"\n")
        print(server.recv(100).decode())


def sample():
    spec = {"id": "a", "pod": "shop-7d6fcc9cc-l4f96", "pid": 7, "cgroup": "a-b.slice:crio:a", "annotations": {"oci-perf/profile": "x"},
            "labels": {"pod-template-hash": "7d6fcc9cc"}, "own_annotations": {"io.kubernetes.cri-o.ImageName": "app:1"}}
    for what in "start", "StartContainer":
        with open("seed-" + what, "wb") as seed:
            seed.write(request_of(what, spec)[1])


os.chdir(sys.argv[2])
{"serve": serve, "call": call, "sample": sample}[sys.argv[1]](*sys.argv[3:])

#!/usr/bin/env python3
"""agree.py MAKER OURS=THEIRS[*FACTOR]...: on the same counts, each pair of metrics has one value on each PMU.

It reads the JSON of "oci-perf explain". An event's count depends only on its PMU and its code.
"""
import json
import math
import operator
import random
import sys

# What each maker's kernel driver takes for a generic event: (type, config).
GENERIC = {
    "intel": {(0, 0): 0x3C, (0, 1): 0xC0, (0, 2): 0x4F2E, (0, 3): 0x412E, (0, 4): 0xC4, (0, 5): 0xC5,
              (3, 0x10003): 0xE12, (3, 0x10004): 0xE11},
    "amd": {(0, 0): 0x76, (0, 1): 0xC0, (0, 4): 0xC2, (0, 5): 0xC3, (3, 0x10003): 0xF045},
    "arm": {(0, 0): 0x11, (0, 1): 0x08, (0, 2): 0x04, (0, 3): 0x03, (0, 5): 0x10, (3, 0): 0x04, (3, 0x10000): 0x03,
            (3, 0x10003): 0x05, (3, 0x10004): 0x02},
}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "d": operator.truediv,
             "m": min, "M": max}


def count(event, generic, seed):
    total = 0
    for attr in event["attrs"]:
        config = int(attr["config"], 16)
        code = generic[attr["type"], config & 0xFFFFFFFF] if attr["type"] in (0, 3) else config
        total += 10 ** random.Random(f"{seed} {attr['pmu']} {code}").uniform(6, 9)
    return total


def value(plan, metric, generic, seed):
    stack, results = [], []
    for step in metric["program"].split():
        if step in OPERATORS:
            right = stack.pop()
            result = OPERATORS[step](stack.pop(), right)
        elif step[0] == "e":
            result = count(plan["events"][int(step[1:])], generic, seed)
        else:
            result = results[int(step[1:])] if step[0] == "$" else float(step)
        stack.append(result)
        results.append(result)
    return stack.pop() * metric["scale"]


def main(maker, *pairs):
    plan = json.load(sys.stdin)
    for pair in pairs:
        ours, theirs, factor = (pair.replace("*", "=") + "=1").split("=")[:3]
        references = [metric for metric in plan["metrics"] if metric["name"] == theirs]
        assert references, f"no metric {theirs}"
        for reference in references:
            [metric] = [m for m in plan["metrics"] if m["name"] == ours and m["pmu"] == reference["pmu"]]
            assert metric["program"] and reference["program"], f"{pair}: {metric['reason'] or reference['reason']}"
            for seed in range(50):
                a, b = value(plan, metric, GENERIC[maker], seed), value(plan, reference, GENERIC[maker], seed) * float(factor)
                assert math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-6), f"{pair} on {metric['pmu']}, seed {seed}: {a} and {b}"


main(*sys.argv[1:])

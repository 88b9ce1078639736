"""dedupe.py set|list: removes duplicates, and remembers what it has seen in a set or a list."""

import sys


def make_items():
    return [str(i * 7919 % 3000) for i in range(30000)]


def remove_duplicates(items, seen, add):
    kept = []
    for item in items:
        if item not in seen:
            add(item)
            kept.append(item)
    return kept


def main():
    seen = set() if sys.argv[1] == "set" else []
    print(len(remove_duplicates(make_items(), seen, seen.add if sys.argv[1] == "set" else seen.append)))


main()

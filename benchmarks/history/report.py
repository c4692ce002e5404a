"""The totals of a run, and everything in it that someone should read."""

from collections import Counter, defaultdict

_COSTLIEST = 20
_SUMS = ("files", "lines", "requests", "bytes", "lookups", "kept", "discarded", "leads")


def report(sample, records):
    """`records` holds, by name, the record of each commit that was tried to its end."""
    absent = sum(commit.route == "absent" for commit in sample)
    waiting = len(sample) - absent - len(records)
    yield f"{len(records):,} commits tried, {waiting:,} not yet, {absent:,} with absent content"
    for field in ("outcome", "route", "kind", "language", "project", "code"):
        counts = Counter(record[field] for record in records.values())
        listed = ", ".join(f"{value} {count:,}" for value, count in counts.most_common())
        yield f"By {field} ({len(counts)}): {listed}"
    sums = {field: sum(record.get(field, 0) for record in records.values()) for field in _SUMS}
    yield "In all: " + ", ".join(f"{field} {total:,}" for field, total in sums.items())

    for title, entries in sorted(_problems(records).items()):
        yield f"\n{title} ({len(entries)})"
        yield from (f"  {name}: {detail}" for name, detail in entries.items())
    for field in ("bytes", "seconds"):
        yield f"\nCostliest by {field}"
        for name in sorted(records, key=lambda name: -records[name][field])[:_COSTLIEST]:
            record = {"files": 0, "lines": 0} | records[name]
            yield (
                "  {bytes:>11,} bytes {seconds:>6.1f} s {requests:>5,} requests {files:>6,} files"
                " {lines:>8,} new lines  {route:<7} ".format(**record)
            ) + name


def _problems(records):
    problems = defaultdict(dict)
    for name, record in records.items():
        if record["outcome"] == "crash":
            problems["Crashed"][name] = record["traceback"]
        if record.get("unseen"):
            problems["Reported as reviewed, but not shown"][name] = " ".join(record["unseen"])
        for kind, detail in record.get("causes", ()):
            problems[f"Red: {kind}"].setdefault(name, detail)
    return problems

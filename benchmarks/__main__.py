"""Usage: python -m benchmarks [NAME ...]"""

import importlib
import os
import platform
import sys
import time

NAMES = (
    "overhead",
    "pushes",
    "panel",
    "ollama",
    "scaling",
    "repository",
    "lookups",
    "commands",
    "agents",
    "scanner",
    "serve",
)

chosen = sys.argv[1:] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"No benchmark is named {min(unknown)}. Choose from: {', '.join(NAMES)}.")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in chosen:
    start = time.perf_counter()
    print(f"\n## {name}\n\n| Measure | Value | Detail |\n|---|---|---|", flush=True)
    for row in importlib.import_module(f"benchmarks.{name}").measure():
        print(f"| {row['measure']} | {row['value']} | {row['detail']} |", flush=True)
    print(f"\nThis section took {time.perf_counter() - start:.0f} s.")

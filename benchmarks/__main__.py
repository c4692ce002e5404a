"""Usage: python -m benchmarks [NAME ...]"""

import importlib
import os
import platform
import sys

NAMES = (
    *("overhead", "scaling", "repository", "lookups", "pushes", "commands", "agents"),
    *("panel", "ollama", "scanner", "serve"),
)

chosen = sys.argv[1:] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"No benchmark is named {min(unknown)}. Choose from: {', '.join(NAMES)}.")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in chosen:
    print(f"\n## {name}\n\n| Measure | Value | Detail |\n|---|---|---|", flush=True)
    for row in importlib.import_module(f"benchmarks.{name}").measure():
        print(f"| {row['measure']} | {row['value']} | {row['detail']} |", flush=True)

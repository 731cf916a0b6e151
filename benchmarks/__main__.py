"""Runs every speed benchmark, one after another. Each also runs alone, with options."""

import subprocess
import sys

for name in ("calls", "idle", "scale", "large", "sync"):
    print(f"\n== {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)

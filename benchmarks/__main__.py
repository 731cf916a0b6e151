"""Runs every speed benchmark, one after another. Each also runs alone, with options."""

import subprocess
import sys

failed = []
for name in ("calls", "idle", "scale", "large", "sync", "openapi_import"):
    print(f"\n== {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
if failed:
    sys.exit(f"\nThese did not finish: {', '.join(failed)}")

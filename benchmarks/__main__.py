"""Run the benchmark's sections one at a time, each in a fresh process, and print their table.

python -m benchmarks [SECTION ...] [--scale 1] [--folder FOLDER] [--list]
"""

import argparse
import multiprocessing
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import benchmarks
from benchmarks.harness import Bench
from benchmarks.table import HEADER, run_section


def sections(table: str) -> dict[str, tuple[str, str]]:
    """Each section's name, and the module that has it in that table."""
    modules = [f"benchmarks.{found.name}" for found in pkgutil.iter_modules(benchmarks.__path__)]
    return {name: (module, table) for module in modules for name in getattr(import_module(module), table, {})}


def main() -> int:
    usual = sections("SECTIONS")
    known = usual | sections("LONG_SECTIONS")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="SECTION", help="default: all but the long ones")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="of the generated logs; 1 is the papers' size"
    )
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "querykin-benchmarks")
    parser.add_argument("--list", action="store_true", help="name the sections")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(known)}")
    if arguments.list:
        print(*(name if name in usual else f"{name} (long)" for name in known), sep="\n")
        return 0
    arguments.folder.mkdir(parents=True, exist_ok=True)
    run_folder = tempfile.TemporaryDirectory()
    bench, failed = Bench(arguments.folder, arguments.scale, Path(run_folder.name)), []
    for name in arguments.names or usual:
        print(f"\n### {name}\n\n{HEADER}", flush=True)
        process = multiprocessing.get_context("spawn").Process(
            target=run_section, args=(*known[name], name, bench)
        )
        process.start()
        process.join()
        failed += [name] if process.exitcode else []
    run_folder.cleanup()
    if failed:
        print(f"\nThese sections did not finish: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())

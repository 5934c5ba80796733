"""Rebuild the WordNet file that ships in the package, from Debian's `wordnet-base` (1:3.0-37).

apt-get install wordnet-base
python scripts/build_wordnet.py /usr/share/wordnet
"""

import argparse
from pathlib import Path

import numpy as np

from querykin.text.wordnet.database import SHIPPED
from querykin.text.wordnet.parser import parse_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="WordNet 3.0's database files")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    np.savez_compressed(arguments.output, **parse_folder(arguments.folder).arrays())
    print(f"Wrote {arguments.output}: {arguments.output.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()

"""Print the licence texts of the crates that the command and its library link."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

NAMES = ("licen", "copying", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    tree = cargo("tree", "-prtau-cli", "-prtau-preload", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates_by_text: dict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            texts = [it.read_text(errors="replace") for it in files if it.name.lower().startswith(NAMES) and it.is_file()]
            for text in texts or ["The crate holds no licence text."]:
                crates_by_text[text.strip()].append(f"{crate['name']} {crate['version']} ({crate['license']})")
    print("The source of each crate is at https://crates.io/crates/NAME.")
    for text, crates in crates_by_text.items():
        print("", "=" * 78, *crates, "", text, sep="\n")


if __name__ == "__main__":
    main()

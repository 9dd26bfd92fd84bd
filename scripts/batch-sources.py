"""Usage: batch-sources.py FOLDER SOURCE...

clang-tidy spends most of its time in the standard headers, once for each source. This joins sources
that have the same flags into a few, in FOLDER with a compile database, and prints a line for each:
the joined file, and then its parts. Sources whose private names may clash are kept apart.
"""

import json
import re
import sys
from pathlib import Path

MOST_PARTS = 8


def private_names(text: str) -> set[str]:
    """A guess. A batch that does not compile is checked source by source."""
    blocks = re.findall(r"^namespace \{$(.*?)^\}  // namespace$", text, re.M | re.S)
    declared = r"^(?:struct|class|using) (\w+)|^\S[^/=({]*?(\w+)(?: =|\(|;| \{)"
    return {a or b for block in blocks for a, b in re.findall(declared, block, re.M)}


def main(folder: Path, sources: list[str]) -> None:
    database = json.loads(Path("build/database/compile_commands.json").read_text())
    entries = {Path(entry["file"]).resolve(): entry for entry in database}
    batches: list[tuple[str, list[str], set[str], set[str]]] = []
    for source in sources:
        text = Path(source).read_text()
        command = entries.get(Path(source).resolve(), {}).get("command", "").partition(" -o ")[0]
        # A macro or a `using namespace` would reach into the sources after it.
        alone = not command or not source.endswith(".cpp") or re.search("^#define", text, re.M)
        key = command + (source if alone else str(re.findall("^using namespace.*", text, re.M)))
        names, words = private_names(text), set(re.findall(r"\w+", text))
        for other, parts, their_names, their_words in batches:
            clash = names & their_words or words & their_names
            if other == key and len(parts) < MOST_PARTS and not clash:
                parts.append(source)
                their_names |= names
                their_words |= words
                break
        else:
            batches.append((key, [source], names, words))

    joined = []
    for number, (_, parts, _, _) in enumerate(sorted(batches, key=lambda b: -len(b[1]))):
        if len(parts) == 1:
            print(parts[0])
            continue
        file = folder.resolve() / f"{number}.cpp"
        lines = (f'#include "{Path(part).resolve()}"  // NOLINT\n' for part in parts)
        file.write_text("".join(lines))
        first = entries[Path(parts[0]).resolve()]
        command = f"{first['command'].partition(' -o ')[0]} -c {file}"
        joined.append({"directory": first["directory"], "file": str(file), "command": command})
        print(folder / file.name, *parts)
    (folder / "compile_commands.json").write_text(json.dumps(joined))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

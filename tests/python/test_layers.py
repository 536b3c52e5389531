"""The rules of docs/architecture.md for which folder may include which, checked on the #include lines."""

import graphlib
import posixpath
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC = "include/fringekit/"

# A topic may use those of earlier lines. Topics that share a line may use each other, but only in one direction.
LAYERS = [
    ["core"],
    ["beam", "correlate", "predict", "imaging", "random", "mpi"],
    ["model", "astro"],
    ["stream"],
    ["operators"],
    ["pipeline"],
    ["io"],
    ["cli"],
    ["validation"],
    ["tests", "perf", "examples"],
]
LAYER_OF = {topic: number for number, topics in enumerate(LAYERS) for topic in topics}
NEVER_USES = {"beam": LAYER_OF.keys() - {"core", "beam"}, "io": {"stream", "operators", "pipeline"}, "perf": {"tests"}}
WITHOUT_KOKKOS = {"model", "astro", "io", "cli"}
JOBS = {"pipeline/simulate", "pipeline/predict", "pipeline/image"}

# These topics' public headers declare what their sub-folders define, so every sub-folder may include them.
WITH_SHARED_HEADERS = {"io", "pipeline"}


def read_includes(root):
    """Maps each C++ file to what it includes: a path for a file of the project, and <name> for any other."""
    tops = ["include", "src", "validation", "tests", "perf", "examples"]
    files = sorted(path.relative_to(root).as_posix() for top in tops for path in (root / top).rglob("*.[ch]pp"))
    includes = {file: [] for file in files}
    for file in files:
        for bracket, name in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', (root / file).read_text(), re.MULTILINE):
            folders = [posixpath.dirname(file)] * (bracket == '"') + ["include", "src", "tests", ""]
            paths = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
            includes[file].append(next((path for path in paths if path in includes), f"<{name}>"))
    return includes


def folder_of(file):
    """Such as io/hdf5. A public header belongs to the folder of its topic's sources."""
    if file == PUBLIC + "kernels.hpp":
        return "imaging"
    if file.startswith(PUBLIC):
        return file.removeprefix(PUBLIC).removesuffix(".hpp").split("/")[0]
    return posixpath.dirname(file.removeprefix("src/")) if file.startswith("src/") else file.split("/")[0]


def topic_of(file):
    return folder_of(file).split("/")[0]


def gathers_headers(file):
    """Whether it is one like fringekit/model.hpp, which only includes all the headers of a library."""
    return file in {f"{PUBLIC}{library}.hpp" for library in ("kernels", "model", "pipeline", "io")}


def broken_rule(file, header):
    """The rule, if any, that one #include breaks by itself."""
    user, used = topic_of(file), topic_of(header)
    if used in NEVER_USES.get(user, ()):
        return f"{user} may not use {used}"
    if LAYER_OF[used] > LAYER_OF[user]:
        return f"{used} comes after {user}"
    if len({"/".join(folder_of(each).split("/")[:2]) for each in (file, header)} & JOBS) == 2:
        return "one job may not use another's files"
    if user == "cli" and used != "cli" and (not header.startswith(PUBLIC) or "/detail/" in header):
        return "the program may use only public headers"
    if file.startswith(PUBLIC) and not header.startswith(PUBLIC):
        return "a public header may use only public headers"
    return None


def parting_folders(file, header):
    """The two folders, side by side or one within the other, where the paths of two files part.

    A folder stands for all that is under it, so a ring is found even if it passes through different sub-folders.
    """
    own, other = folder_of(file).split("/"), folder_of(header).split("/")
    shared = len(posixpath.commonprefix([own, other]))
    return "/".join(own[: shared + 1]), "/".join(other[: shared + 1])


def rings(pairs):
    """Describes rings of folders, with an #include for each step, until none is left."""
    uses = defaultdict(dict)
    for file, header in pairs:
        user, used = parting_folders(file, header)
        is_shared = header.startswith(PUBLIC) and used == topic_of(file) and used in WITH_SHARED_HEADERS
        if user != used and not is_shared and not gathers_headers(file):
            uses[user].setdefault(used, f"{file} includes {header}")
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            ring = error.args[1][::-1]
        steps = [uses[user].pop(used) for user, used in zip(ring, ring[1:], strict=False)]
        yield f"a ring of {', '.join(sorted(set(ring)))}: {'; '.join(steps)}"


def path_to_kokkos(file, includes):
    """The shortest chain of includes from a file to a header of Kokkos, if there is one."""
    chains, seen = [[file]], {file}
    for chain in chains:
        if chain[-1].startswith("<Kokkos"):
            return chain
        further = [header for header in includes.get(chain[-1], ()) if header not in seen]
        seen.update(further)
        chains.extend([*chain, header] for header in further)
    return None


def find_faults(root):
    includes = read_includes(root)
    if strays := [file for file in includes if topic_of(file) not in LAYER_OF]:
        return [f"{file} is in none of the layers" for file in strays]
    pairs = [(file, header) for file, headers in includes.items() for header in headers if header in includes]
    faults = [f"{file} includes {header}: {rule}" for file, header in pairs if (rule := broken_rule(file, header))]
    faults += rings(pairs)
    for file in includes:
        if topic_of(file) in WITHOUT_KOKKOS and (chain := path_to_kokkos(file, includes)):
            faults.append(f"{topic_of(file)} may not reach Kokkos: {' includes '.join(chain)}")
    return faults


def test_the_folders_keep_to_their_layers():
    assert "src/cli/main.cpp" in read_includes(ROOT)
    faults = find_faults(ROOT)
    assert not faults, "\n".join(["", *faults])


SOUND_TREE = {
    "include/fringekit/core/error.hpp": [],
    "include/fringekit/core/types.hpp": ["<Kokkos_Core.hpp>"],
    "include/fringekit/core/views.hpp": ['"fringekit/core/types.hpp"'],
    "include/fringekit/model/sky.hpp": ['"fringekit/core/error.hpp"', "<vector>"],
    "include/fringekit/io/sky.hpp": ['"fringekit/model/sky.hpp"'],
    "include/fringekit/pipeline/image.hpp": ['"fringekit/model/sky.hpp"'],
    "src/astro/frame.hpp": ['"fringekit/model/sky.hpp"'],
    "src/beam/cube.hpp": ['"fringekit/core/views.hpp"'],
    "src/correlate/tiles.hpp": [],
    "src/predict/rows.hpp": ['"beam/cube.hpp"'],
    "src/pipeline/image/job.hpp": ['"fringekit/pipeline/image.hpp"', '"predict/rows.hpp"'],
    "src/pipeline/simulate/plan.hpp": [],
    "src/io/open.hpp": ['"io/sky/table.hpp"'],
    "src/io/sky/table.hpp": ['"fringekit/io/sky.hpp"', '"io/text/fields.hpp"'],
    "src/io/sky/fits/columns.hpp": [],
    "src/io/text/fields.hpp": [],
    "src/cli/flags.hpp": [],
    "src/cli/main.cpp": ['"cli/flags.hpp"', '"fringekit/io/sky.hpp"', '"fringekit/pipeline/image.hpp"'],
    "validation/sums.hpp": ['"fringekit/core/views.hpp"'],
    "tests/support/fixture.hpp": ['"validation/sums.hpp"'],
    "perf/main.cpp": ['"validation/sums.hpp"'],
}


def write_tree(root, tree):
    for file, headers in tree.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text("".join(f"#include {header}\n" for header in headers))


@pytest.mark.parametrize(
    ("file", "header", "words"),
    [
        ("src/core/checks.cpp", '"fringekit/model/sky.hpp"', "model comes after core"),
        ("src/pipeline/image/job.cpp", "<fringekit/io/sky.hpp>", "io comes after pipeline"),
        ("validation/sums.cpp", '"support/fixture.hpp"', "tests comes after validation"),
        ("src/model/sky.cpp", '"astro/frame.hpp"', "a ring of astro, model:"),
        ("src/io/text/units.cpp", '"../sky/table.hpp"', "a ring of io/sky, io/text:"),
        ("src/io/text/units.cpp", '"io/sky/fits/columns.hpp"', "a ring of io/sky, io/text:"),
        ("src/io/text/units.cpp", '"io/open.hpp"', "a ring of io, io/sky, io/text:"),
        ("src/beam/cube.cpp", '"correlate/tiles.hpp"', "beam may not use correlate"),
        ("src/model/sky.cpp", "<Kokkos_Complex.hpp>", "model may not reach Kokkos"),
        ("src/astro/time.cpp", '"fringekit/core/views.hpp"', "astro may not reach Kokkos"),
        ("src/io/sky/read.cpp", '"fringekit/core/views.hpp"', "io may not reach Kokkos"),
        ("include/fringekit/pipeline/image.hpp", '"fringekit/core/views.hpp"', "cli may not reach Kokkos"),
        ("src/io/sky/read.cpp", '"fringekit/pipeline/image.hpp"', "io may not use pipeline"),
        ("src/pipeline/image/job.cpp", '"pipeline/simulate/plan.hpp"', "one job may not use another's files"),
        ("src/cli/image.cpp", '"io/text/fields.hpp"', "the program may use only public headers"),
        ("include/fringekit/io/layout.hpp", '"astro/frame.hpp"', "a public header may use only public headers"),
        ("perf/jobs.cpp", '"support/fixture.hpp"', "perf may not use tests"),
        ("perf/jobs.cpp", '"tests/support/fixture.hpp"', "perf may not use tests"),
        ("src/new_topic/thing.cpp", "<vector>", "is in none of the layers"),
    ],
)
def test_one_wrong_include_is_found(tmp_path, file, header, words):
    write_tree(tmp_path, SOUND_TREE)
    assert find_faults(tmp_path) == []
    write_tree(tmp_path, {file: [header]})
    assert [fault for fault in find_faults(tmp_path) if words in fault and file in fault]

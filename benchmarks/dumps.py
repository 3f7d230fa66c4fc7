"""A multistream Wikipedia dump, packed and unpacked: reading it, and the whole `train` command.

The dump is built from the real pages in formats/mediawiki. Each copy of a page keeps its markup,
but takes its runs of plain words from the wikipedia/ shards, so that the text does not repeat.
"""

import bz2
import re
import sys
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

import harness
import smart_open

import biglove

SAMPLE = "formats/mediawiki/enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
PAGES_A_STREAM = 100
PLAIN_WORDS = re.compile(r"(?<= )(?:[A-Za-z]+[,.]? ){3,}")
# Prints the seconds from the file to numbered tokens, the CPU seconds, and the tokens.
READING = """
import sys, time
from biglove.corpus.reading import local_engine, read_corpus
from biglove.reporting import silent
from biglove.settings import resolve

settings = resolve({"threads": int(sys.argv[3])})
for path in sys.argv[1:3]:
    with local_engine(settings) as engine:
        started, used = time.perf_counter(), time.process_time()
        tokens = read_corpus(path, settings, engine, silent).shards.facts.tokens
print(time.perf_counter() - started, time.process_time() - used, tokens, file=sys.stderr)
"""


def fresh_words(data):
    for shard in cycle(harness.shards(data, "0123")):
        with smart_open.open(shard, encoding="utf-8") as lines:
            for line in lines:
                yield from escape(re.sub(r'[][{}|<>="\x00-\x1f]', " ", line)).split()


def streams(data, megabytes):
    """The header, the pages and the end each have streams of their own, as Wikimedia's do."""
    sample = bz2.decompress((data / SAMPLE).read_bytes()).decode()
    words, pages = fresh_words(data), cycle(re.findall(r"(?s)  <page>.*?</page>\n", sample))

    def other_words(run):
        return " ".join(islice(words, run[0].count(" "))) + " "

    yield sample[: sample.index("  <page>")].encode()
    size = 0
    while size < megabytes * 1e6:
        stream = PLAIN_WORDS.sub(other_words, "".join(islice(pages, PAGES_A_STREAM))).encode()
        size += len(stream)
        yield stream
    yield b"</mediawiki>\n"


def built_dump(arguments):
    plain = arguments.work / f"dump{arguments.megabytes}.xml"
    packed = plain.with_suffix(".xml.bz2")
    if not packed.exists():
        arguments.work.mkdir(parents=True, exist_ok=True)
        with plain.open("wb") as text, packed.with_suffix(".part").open("wb") as packing:
            for stream in streams(arguments.data, arguments.megabytes):
                text.write(stream)
                packing.write(bz2.compress(stream))
        packed.with_suffix(".part").replace(packed)
    return {"packed": packed, "unpacked": plain}


def reading(arguments, dump, threads):
    """The sample is read first, so that imports and loading the kernels are not counted."""
    command = [sys.executable, "-c", READING, arguments.data / SAMPLE, dump, threads]
    seconds, cpu, tokens = map(float, harness.timed(command).log.split()[-3:])
    return {"reading, s": seconds, "its CPU s": cpu, "M tokens a second": tokens / seconds / 1e6}


def whole_command(arguments, dump, threads, env):
    output = ["-o", arguments.work / "dump-model", "--overwrite", "--threads", threads]
    usage = harness.timed([*harness.BIGLOVE, "train", dump, *output], env=env)
    return {"train, s": usage.seconds, "its peak MB": round(usage.megabytes)}


def main():
    options = harness.parser(__doc__)
    options.add_argument("--megabytes", type=int, default=240, help="of XML, unpacked")
    options.add_argument("--baseline", type=Path, help="the src folder of another biglove")
    arguments = options.parse_args()
    dumps, rows = built_dump(arguments), {}
    harness.print_machine()
    sources = {"": Path(biglove.__file__).parents[1]}
    if arguments.baseline:
        sources["baseline, "] = arguments.baseline.resolve()
    for version, source in sources.items():
        env = {"PYTHONPATH": str(source)}
        # This fills the compile cache.
        whole_command(arguments, arguments.data / SAMPLE, arguments.threads, env)
        for kind, dump in dumps.items():
            first = None
            for threads in sorted({1, arguments.threads}):
                # Only the command is the same in every version.
                row = {} if version else reading(arguments, dump, threads)
                row |= whole_command(arguments, dump, threads, env)
                first = first or row
                for part in ("reading", "train"):
                    if seconds := row.get(f"{part}, s"):
                        row[f"{part}, gain"] = f"{first[f'{part}, s'] / seconds:.2f}×"
                rows[f"{version}{kind}, --threads {threads}"] = row
    harness.print_markdown(f"{arguments.megabytes} MB of XML", rows)


if __name__ == "__main__":
    main()

"""Writes the tables of docs/archives.md from the declarations: python -m tests.archive_page."""

from pathlib import Path

from aits_jax.data.archives import ANY_TABLE, ARCHIVES
from aits_jax.data.declaration import UNKNOWN

PAGE = Path(__file__).parents[1] / "docs" / "archives.md"
GENERATED = "<!-- The rest is written by: python -m tests.archive_page -->\n"


def spelled(names):
    return " or ".join(f"`{name}`" for name in names.split()).replace("{}", "*")


def worded(meaning, names):
    return meaning.format(*map(spelled, names))


def marks(archive):
    header = "the file's name" if "file =" in archive.header else "the file's header"
    signs = [" + ".join(map(spelled, mark.split())) for mark in archive.marks]
    return ", ".join(signs + [header] * bool(archive.header))


def times(archive):
    return "; ".join(
        f"{'the first column' if names == '1' else spelled(names)}: {system or UNKNOWN}"
        for names, system in archive.times.items()
    )


def values(archive):
    def described(value):
        conversions = [worded(k.meaning, (*k.needed, *k.optional)) for k in value.conversions]
        return f"{spelled(value.name)} {', or else '.join(conversions)}".strip()

    return "; ".join(map(described, archive.values))


def bands(archive):
    if archive.bands:
        return ", ".join(archive.bands)
    camera = archive.band_by_camera
    return spelled(archive.band) + (f", or else by {spelled(camera.name)}" if camera else "")


def dropped(archive):
    """Flags that are worded alike are listed together."""

    def listed(flags):
        names = {}
        for flag in flags:
            names.setdefault((flag.meaning, flag.names[1:]), []).append(flag.names[0])
        return [worded(meaning, (" ".join(k), *rest)) for (meaning, rest), k in names.items()]

    own = [
        f"for {spelled(value.name)}, {rule}"
        for value in archive.values
        for rule in listed(value.flags)
    ]
    return "; ".join(listed(archive.flags) + listed(next(iter(archive.bands.values()), ())) + own)


def table(title, columns):
    rows = [
        [archive.name, *cells]
        for archive in (*ARCHIVES, ANY_TABLE)
        if any(cells := [describe(archive) for describe in columns.values()])
    ]
    lines = [["Archive", *columns], ["---"] * (len(columns) + 1), *rows]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def renewed(page):
    return "".join(
        [
            page.partition(GENERATED)[0] + GENERATED,
            table("How each is recognised", {"By": marks}),
            table(
                "Columns",
                {"Id": lambda k: spelled(k.id), "Time": times, "Value": values, "Band": bands},
            ),
            table("Rows dropped", {"Rows with": dropped}),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")

"""Questions to PROJ's database of coordinate reference systems (CRSs), which has some forty tables."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.trial.answers import ANSWER, answer_faults
from benchmarks.trial.material import unpack_package
from benchmarks.trial.world import Place, Step, Task, Tool, ToolError, World

MAX_ROWS = 200
TIMEOUT_SECONDS = 30


def _fetch(material: Path) -> None:
    unpack_package("pyproj==3.7.2", material / "wheel", source=False)
    next((material / "wheel").rglob("proj.db")).rename(material / "proj.db")
    shutil.rmtree(material / "wheel")


def sql(place: Place, query: str) -> str:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with closing(sqlite3.connect(f"{(place.material / 'proj.db').as_uri()}?mode=ro", uri=True)) as database:
        database.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            cursor = database.execute(query)
            rows = cursor.fetchmany(MAX_ROWS + 1)
        except sqlite3.Error as error:
            raise ToolError(f"Error: {error}") from error
        header = [column[0] for column in cursor.description or ()]
    lines = ["|".join("NULL" if value is None else str(value) for value in row) for row in (header, *rows[:MAX_ROWS])]
    return "\n".join(lines) + (f"\n[only the first {MAX_ROWS} rows]" if len(rows) > MAX_ROWS else "")


class Count(NamedTuple):
    """A question of the form "how many", whose query calls the counted table `x`."""

    question: str  # `{}` stands before the things counted
    query: str
    neighbour: str  # a joined table, whose `deprecated` column is easily taken for the right one


def _join(table: str, alias: str, key: str) -> str:
    return f"JOIN {table} {alias} ON {alias}.auth_name = {key}_auth_name AND {alias}.code = {key}_code"


def on_ellipsoid(name: str) -> Count:
    return Count(
        f"How many {{}}projected CRSs are based on the ellipsoid '{name}'?",
        f"SELECT count(*) FROM projected_crs x {_join('geodetic_crs', 'g', 'x.geodetic_crs')} "
        f"{_join('geodetic_datum', 'd', 'g.datum')} {_join('ellipsoid', 'e', 'd.ellipsoid')} WHERE e.name = '{name}'",
        "d",
    )


def for_area(name: str) -> Count:
    return Count(
        f"How many {{}}Helmert transformations have the area of use named exactly '{name}'?",
        "SELECT count(*) FROM helmert_transformation x JOIN usage u ON u.object_table_name = 'helmert_transformation' "
        f"AND u.object_auth_name = x.auth_name AND u.object_code = x.code {_join('extent', 'e', 'u.extent')} "
        f"WHERE e.name = '{name}'",
        "e",
    )


def by_method(method: str, unit: str) -> Count:
    return Count(
        f"How many {{}}projected CRSs use the projection method '{method}' and have axes in the unit '{unit}'?",
        f"SELECT count(*) FROM projected_crs x {_join('conversion', 'c', 'x.conversion')} "
        "JOIN axis a ON a.coordinate_system_auth_name = x.coordinate_system_auth_name "
        "AND a.coordinate_system_code = x.coordinate_system_code AND a.coordinate_system_order = 1 "
        f"{_join('unit_of_measure', 'm', 'a.uom')} WHERE c.method_name = '{method}' AND m.name = '{unit}'",
        "m",
    )


LEARN = [
    on_ellipsoid("Bessel 1841"),
    for_area("Romania"),
    by_method("Transverse Mercator", "US survey foot"),
    on_ellipsoid("Clarke 1866"),
    for_area("Portugal - mainland - onshore"),
    by_method("Oblique Stereographic", "metre"),
    on_ellipsoid("Airy 1830"),
    for_area("Cyprus - onshore"),
    by_method("Lambert Conic Conformal (1SP)", "metre"),
]
ASKED = [
    on_ellipsoid("Krassowsky 1940"),
    for_area("Hungary"),
    by_method("Lambert Conic Conformal (2SP)", "foot"),
    on_ellipsoid("International 1924"),
    for_area("Slovakia"),
    by_method("Albers Equal Area", "metre"),
]


def task(prompt: str, query: str, flawed_query: str = "", correction: str = "") -> Task:
    def value(place: Place, query: str) -> str:
        return sql(place, query).partition("\n")[2]

    def steps(place: Place, query: str) -> list[Step]:
        return [("sql", {"query": query}), ("answer", {"answer": value(place, query)})]

    return Task(
        prompt,
        faults=lambda place, calls: answer_faults(calls, value(place, query)),
        solution=lambda place: steps(place, query),
        flawed=(lambda place: steps(place, flawed_query)) if flawed_query else None,
        correction=correction,
    )


def _counting(count: Count) -> Task:
    right, flawed = (f"{count.query} AND {table}.deprecated = 0" for table in ("x", count.neighbour))
    return task(count.question.format("non-deprecated "), right, flawed)


WORLD = World(
    setting="You answer a mapping team's questions from their SQLite database of coordinate reference systems.",
    fetch=_fetch,
    tools=[Tool("sql", "Run one read-only SQLite statement.", {"query": "string"}, sql), ANSWER],
    learn=list(map(_counting, LEARN)),
    asked=list(map(_counting, ASKED)),
    unlike=[
        task(
            "Which EPSG release is this database built from? Give its version exactly as recorded.",
            "SELECT value FROM metadata WHERE key = 'EPSG.VERSION'",
        ),
        task(
            "What does ESRI call the vertical CRS EPSG:5701?",
            "SELECT alt_name FROM alias_name WHERE table_name = 'vertical_crs' AND code = 5701 AND source = 'ESRI'",
        ),
        task(
            "PROJ renamed the grid file 'BETA2007.gsb'. What is its current file name?",
            "SELECT proj_grid_name FROM grid_alternatives WHERE original_grid_name = 'BETA2007.gsb'",
        ),
        task(
            "Give the name of the last member, in sequence, of the datum ensemble EPSG:6258.",
            f"SELECT d.name FROM geodetic_datum_ensemble_member m {_join('geodetic_datum', 'd', 'm.member')} "
            "WHERE m.ensemble_code = 6258 ORDER BY m.sequence DESC LIMIT 1",
        ),
        task(
            "Name the datum of the vertical part of the compound CRS EPSG:7415.",
            f"SELECT d.name FROM compound_crs c {_join('vertical_crs', 'v', 'c.vertical_crs')} "
            f"{_join('vertical_datum', 'd', 'v.datum')} WHERE c.auth_name = 'EPSG' AND c.code = 7415",
        ),
        task(
            "Give the name of the operation that is step 2 of the concatenated operation EPSG:8047.",
            f"SELECT o.name FROM concatenated_operation_step s {_join('coordinate_operation_view', 'o', 's.step')} "
            "WHERE s.operation_code = 8047 AND s.step_number = 2",
        ),
    ],
)

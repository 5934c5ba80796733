import querykin
from tests.support import crowd, log_of, write_csv

HEADER = "user query resource"


def rows_with(neighbor):
    return crowd("sofa", "p1") + crowd(neighbor, "p1")


def mine(folder, neighbor):
    """A model that is known by the one neighbour that it gives for "sofa"."""
    return querykin.mine(log_of(HEADER, rows_with(neighbor)), folder, methods="cosine", quiet=True)


def mine_arguments(folder, neighbor):
    log = write_csv(folder.parent.with_name(f"{neighbor}.csv"), HEADER, rows_with(neighbor))
    return ["mine", str(log), "-o", str(folder), "--methods", "cosine"]


def neighbor_in(folder):
    model = querykin.load(folder)
    model.verify()
    return model.similar("sofa")[0].target


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

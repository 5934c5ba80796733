"""`querykin mine`. Each flag is the field of `Settings` with the same name."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

import querykin
from querykin.cli import options
from querykin.cli.info import summary
from querykin.cli.options import flag
from querykin.cli.output import say


def mine(
    context: Context,
    logs: options.Logs,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    column: options.Columns = None,
    layout: options.Layout = None,
    encoding: options.Encoding = None,
    query_parameter: options.QueryParameter = None,
    actions: options.Actions = None,
    date_format: options.DateFormat = None,
    since: options.Since = None,
    until: options.Until = None,
    where: options.Where = None,
    exclude: options.Exclude = None,
    keep_bots: options.KeepBots = False,
    hosts: Annotated[bool | None, Option(help="Reduce each URL to its host.")] = None,
    methods: Annotated[list[str] | None, flag("A,B", "The methods to compute, or all.")] = None,
    top: Annotated[int | None, flag("K", "The length of each list. [default: 10]")] = None,
    preset: Annotated[str | None, flag("liu|benz", "A paper's settings; other flags overrule them.")] = None,
    min_users: Annotated[int | None, flag("N", "The privacy floor. [default: 3, and 1 for tags]")] = None,
    min_clicks: Annotated[int | None, flag("N", "Drop edges with fewer clicks. [default: 1]")] = None,
    min_impressions: Annotated[int | None, flag("N", "Drop queries and results shown fewer times.")] = None,
    max_position: Annotated[int | None, flag("N", "Drop edges whose best position is past this.")] = None,
    max_terms: Annotated[int | None, flag("N", "Keep the most frequent terms. [default: 10000]")] = None,
    decay: Annotated[float | None, flag("C", "SimRank's decay. [default: 0.8]")] = None,
    damping: Annotated[float | None, flag("D", "The damping of folkrank and walk. [default: 0.85]")] = None,
    catalog: Annotated[str | None, flag("FILE", "The products: a table, JSON or an XML feed.")] = None,
    catalog_encoding: Annotated[str | None, flag("E", "Overrule the catalogue's detected encoding.")] = None,
    catalog_column: options.CatalogColumns = None,
    field_weight: options.FieldWeights = None,
    analysis: options.Analysis = None,
    entities: Annotated[str | None, flag("FILE", "An ontology: CSV, SKOS or a Wikidata result.")] = None,
    entities_encoding: Annotated[str | None, flag("E", "Overrule the ontology's detected encoding.")] = None,
    encoder: Annotated[
        str | None, flag("NAME|FOLDER|none", "A text encoder with ONNX files. [default: MiniLM]")
    ] = None,
    language: Annotated[
        str | None, flag("CODE", "Such as en, de or zh. [default: told from the queries]")
    ] = None,
    engine: Annotated[str | None, flag("duckdb|spark", "What reads and counts. [default: duckdb]")] = None,
    master: Annotated[str | None, flag("URL", "The Spark cluster. [default: Spark's own setting]")] = None,
    memory_limit: Annotated[str | None, flag("SIZE", "Such as 4GB. [default: 90% of the machine]")] = None,
    temp_dir: Annotated[str | None, flag("FOLDER", "For temporary files. [default: the system's]")] = None,
    threads: Annotated[int | None, flag("N", "[default: every core]")] = None,
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no progress or warnings.")] = False,
) -> None:
    """Learn from a click log or tagging data, and write a model."""
    model = querykin.mine(
        logs, output, **options.options(context, context.params.keys() - {"logs", "output"})
    )
    say(summary(model.info()))
    if (found := model.info()["catalog"]) and found["matched"]:
        rows = "tags" if model.info()["tagging"] else "clicks"
        say(
            f"{found['matched']:.1%} of the {rows} found a product, by the catalogue's column "
            f"{found['id_column']}. It has {found['products']:,} products"
            + (f", {found['out_of_stock']:,} of them out of stock." if found["out_of_stock"] else ".")
        )
    say(f"Wrote {output} in {sum(model.info()['seconds'].values()):.1f} s.")

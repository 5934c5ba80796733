"""Commands that the test of the pages does not run. It still checks their syntax, flags and files."""

import re

NOT_RUN = {
    r"pip install": "installs; .ci/run and scripts/try_installs.py run these",
    r"scripts/try_installs\.py": "installs",
    r"^pytest ": "is this test run",
    r"-m benchmarks": "takes an hour",
    r"scripts/(build_wordnet|convert_zerozero)\.py|-m scripts\.fitting": "needs data that is not shipped",
    r"\$DATA": "needs labels that are not shipped, and the encoder",
    r"engine\W+spark|--master|spark-submit": "needs Spark or a cluster; the tests of that engine cover it",
    r"\$URL|\$CONF|--check": "needs an engine; tests/engines runs those of OpenSearch, Solr and Meilisearch",
    r"\$APP_ID": "needs an account with Algolia",
    r"\b(FILE|RULE|WORD|NAME|TERM|QUERY|FOLDER|LOG|SIZE)\b": "has a placeholder",
}


def is_excepted(command):
    return any(re.search(pattern, command) for pattern in NOT_RUN)

"""A model of a Lucene engine: a stop filter, `synonym_graph` and BM25."""

"""Any file or table in, one table of searches and clicks out."""

"""The default rankings: `fused` for queries and `vote` for terms."""

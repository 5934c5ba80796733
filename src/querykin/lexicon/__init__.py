"""What words and phrases mean on one site, learnt once for every ranking, rewrite and rule."""

"""The peer for the server: a FastAPI route that does nothing."""

from fastapi import FastAPI

app = FastAPI()


@app.get("/api/similar")
@app.get("/healthz")
async def empty():
    return {}

# Built from the repository's root by docker-compose.yml. Targets: server (the default), gpu and demo.

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --shell /usr/sbin/nologin heeler \
    && install -d -o heeler -g heeler -m 700 /data
ENV PATH=/opt/heeler/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONUNBUFFERED=1 \
    HEELER_SERVER_DATA=/data \
    HEELER_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/data/.cache/numba

FROM base AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && python3 -m venv /opt/heeler
COPY . /src
RUN --mount=type=cache,target=/root/.cache/pip pip install -c /src/constraints.txt "/src[server]"

FROM build AS build-demo
RUN --mount=type=cache,target=/root/.cache/pip pip install -c /src/constraints.txt "/src[all]"

FROM build AS build-gpu
RUN --mount=type=cache,target=/root/.cache/pip pip uninstall -y onnxruntime \
    && sed 's/^onnxruntime==/onnxruntime-gpu==/' /src/constraints.txt > /tmp/constraints.txt \
    && pip install -c /tmp/constraints.txt "onnxruntime-gpu[cuda,cudnn]"

FROM base AS demo
COPY --from=build-demo /opt/heeler /opt/heeler
USER heeler
ENV HEELER_ROBOT_DATA=/data/demo-robot
CMD ["sh", "-c", "heeler join-string --out /tmp/join.txt && exec heeler demo --server /tmp/join.txt"]

FROM base AS serving
COPY server/healthcheck.py /opt/healthcheck.py
USER heeler
VOLUME /data
EXPOSE 8000 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s CMD ["python", "/opt/healthcheck.py"]
CMD ["heeler", "serve"]

FROM serving AS gpu
COPY --from=build-gpu /opt/heeler /opt/heeler
CMD ["heeler", "serve", "--device", "cuda"]

FROM serving AS server
COPY --from=build /opt/heeler /opt/heeler

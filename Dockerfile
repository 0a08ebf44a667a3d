# One image for the driver, the head and the workers:  docker build --tag crowdseg:0.1.0 .
FROM python:3.11.14-slim-bookworm

# KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 crowdseg

COPY pyproject.toml constraints.txt README.md /src/
COPY crowdseg_dist /src/crowdseg_dist
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

# Kernels are compiled now, for a family of processors rather than for the one that builds the
# image, or every worker on another model would compile them again. On Arm: --build-arg CPU=generic
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/home/crowdseg/kernels \
    HOME=/home/crowdseg \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    PYTHONUNBUFFERED=1

USER 10001
WORKDIR /home/crowdseg
# Without the second file, a head's dashboard probes the clouds' metadata addresses.
RUN python -m crowdseg_dist.calibration.warm \
    && echo '{}' > "$HOME/ray_bootstrap_config.yaml"

CMD ["crowdseg", "--help"]

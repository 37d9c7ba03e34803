# Targets: cpu (the default), gpu and fit. See docs/deployment.md.
# BASE is any glibc image that has Python 3.11 or newer as python3, with the venv module.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
RUN python3 -m venv /opt/scad

FROM build AS build-cpu
RUN /opt/scad/bin/pip install --constraint constraints.txt ".[cpu]"

# The gpu extra brings CUDA and cuDNN as wheels, so the base needs neither.
FROM build AS build-gpu
COPY constraints-gpu.txt ./
RUN /opt/scad/bin/pip install --constraint constraints.txt --constraint constraints-gpu.txt ".[gpu]"

FROM build AS build-fit
# An index of CPU builds of torch. Without one, pip takes the CUDA build and its gigabytes.
ARG TORCH_INDEX_URL=""
RUN /opt/scad/bin/pip install --constraint constraints.txt \
    ${TORCH_INDEX_URL:+--extra-index-url "$TORCH_INDEX_URL"} ".[cpu,fit]"

FROM ${BASE} AS runtime
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp scad \
    && install --directory --owner scad --group scad /models
# On this address the service refuses to start without an API key or --no-auth.
ENV PATH=/opt/scad/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1 SCAD_HOST=0.0.0.0
# A number, because Kubernetes cannot check runAsNonRoot against a name.
USER 10001:10001
ENTRYPOINT ["scad"]
CMD ["--help"]

FROM runtime AS fit
COPY --from=build-fit /opt/scad /opt/scad
COPY examples /opt/examples

FROM runtime AS gpu
COPY --from=build-gpu /opt/scad /opt/scad
# On a driver too old for these wheels, NVIDIA's runtime then refuses to start the container.
ENV SCAD_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility NVIDIA_REQUIRE_CUDA="cuda>=13.0"
EXPOSE 8000 8001

FROM runtime AS cpu
COPY --from=build-cpu /opt/scad /opt/scad
EXPOSE 8000 8001

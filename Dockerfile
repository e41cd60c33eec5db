# Two images, `cpu` and `cuda`, which differ only in their torch.
ARG BASE=python:3.11-slim
FROM ${BASE} AS base
RUN useradd --uid 1000 gclab && install -d -o gclab -m 700 /data
# The font is for names in Chinese, Japanese and Korean, which a PNG would otherwise lose.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists
# Only /data and /tmp are written to, so the root can be read-only.
ENV GCLAB_DATA_DIR=/data HOME=/tmp PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY constraints.txt .
EXPOSE 8000
ENTRYPOINT ["gclab"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

# pip's usual torch for Linux brings its own CUDA libraries. The host gives only the driver. For an
# older card or driver, give PyTorch's index of another CUDA build as TORCH_INDEX.
FROM base AS cuda
ARG TORCH_INDEX=""
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} torch
COPY . .
RUN pip install --constraint constraints.txt '.[nwb]'
USER gclab

# Give PyTorch's index of CPU builds as TORCH_INDEX to leave out several GB of those libraries.
FROM base AS cpu
ARG TORCH_INDEX=""
ENV CUDA_VISIBLE_DEVICES=""
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} torch
COPY . .
RUN pip install --constraint constraints.txt '.[nwb]'
USER gclab

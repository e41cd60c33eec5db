# Two images, `cpu` and `cuda`, which differ only in their torch. Neither has been built.
FROM python:3.11-slim AS base
RUN useradd --create-home --uid 1000 gclab && install -d -o gclab -m 700 /data
ENV GCLAB_DATA_DIR=/data PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY constraints.txt .
EXPOSE 8000
ENTRYPOINT ["gclab"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

# pip's usual torch for Linux brings its own CUDA libraries. The host gives only the driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN pip install --constraint constraints.txt torch
COPY . .
RUN pip install --constraint constraints.txt .
USER gclab

# Give PyTorch's index of CPU builds as TORCH_INDEX to leave out several GB of those libraries.
FROM base AS cpu
ARG TORCH_INDEX=""
ENV CUDA_VISIBLE_DEVICES=""
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} torch
COPY . .
RUN pip install --constraint constraints.txt .
USER gclab

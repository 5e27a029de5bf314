FROM python:3.11-slim-bookworm

# PyPI's torch brings CUDA along, which is several gigabytes that only a GPU worker needs.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt

COPY constraints.txt /source/
RUN pip install --index-url "$TORCH_INDEX" torch torchvision

COPY pyproject.toml README.md LICENSE NOTICE /source/
COPY scenestore /source/scenestore
RUN pip install /source \
    && useradd --create-home --uid 1000 scenestore \
    && install --directory --owner scenestore /store /cache

USER scenestore
ENV SCENESTORE_HOME=/store SCENESTORE_CACHE=/cache/scenestore HF_HOME=/cache/huggingface
EXPOSE 8765
CMD ["scenestore", "serve", "--host", "0.0.0.0", "--no-browser"]

# From the repository's root: docker build -f deploy/Dockerfile -t mien .
FROM python:3.12-slim
WORKDIR /app

# PyTorch's CPU wheels are several gigabytes smaller than its default ones.
COPY requirements.txt .
RUN pip install --no-cache-dir --constraint requirements.txt \
        --index-url https://download.pytorch.org/whl/cpu torch torchvision \
    && pip install --no-cache-dir --requirement requirements.txt \
    && useradd --create-home --uid 1000 mien

COPY app.py .
COPY mien mien
COPY demo demo
COPY analysis/results analysis/results
COPY --chown=mien checkpoints checkpoints
USER mien
# Compile the networks now, so that the container starts quickly.
RUN python -m mien predict demo/examples/A-group.jpg

ENV GRADIO_SERVER_NAME=0.0.0.0 GRADIO_SERVER_PORT=7860
EXPOSE 7860
HEALTHCHECK --start-period=60s CMD python -c \
    "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"GRADIO_SERVER_PORT\"]}/health')"
ENTRYPOINT ["python", "app.py"]

FROM python:3.13-slim-trixie

# tini reaps the helpers that a killed git leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home merge-train \
    && install --directory --owner merge-train --mode 700 /data

COPY requirements.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source

USER 10001
ENV HOST=0.0.0.0 PORT=8080 MERGE_TRAIN_DATA=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{os.environ[\"PORT\"]}/healthz')"]
ENTRYPOINT ["tini", "--", "merge-train"]
CMD ["serve"]

# From the root of the checkout: docker build --file deploy/Dockerfile --tag statefuse .
FROM python:3.13-slim
ARG UID=10001
WORKDIR /app

COPY pyproject.toml README.md LICENSE requirements.lock source/
COPY statefuse source/statefuse
RUN python -m venv tools \
 && tools/bin/pip install --quiet --no-cache-dir uv \
 && python -m venv --without-pip venv \
 && tools/bin/uv pip install --quiet --no-cache --compile-bytecode --python venv \
      --constraints source/requirements.lock "./source[server,postgres,mcp]" \
 && rm -r tools source \
 && install -d -o "$UID" data
COPY deploy/start ./

ENV PATH=/app/venv/bin:$PATH STATEFUSE_STORE=/app/data/hub.db HOST=0.0.0.0 PORT=8750
USER $UID
VOLUME /app/data
EXPOSE 8750
HEALTHCHECK --interval=10s --start-period=60s CMD ["python", "-c", "import http.client, os; hub = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); hub.request('GET', '/healthz'); assert hub.getresponse().status == 200"]
ENTRYPOINT ["sh", "/app/start"]

# Targets: `action` (the default), `serve` and `claude-code`.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
# PEM certificates for a package proxy. They stay in the build stages.
ARG BUILD_CA=""
RUN python -m venv --without-pip /opt/quorum \
    && { cat /etc/ssl/certs/ca-certificates.crt; echo "$BUILD_CA"; } >/tmp/ca.pem
ENV PIP_CERT=/tmp/ca.pem PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
COPY locks/clouds.txt /src/locks/
RUN pip --python /opt/quorum/bin/python install --no-deps --require-hashes -r /src/locks/clouds.txt
COPY pyproject.toml README.md /src/
COPY quorum /src/quorum
RUN pip --python /opt/quorum/bin/python install --no-deps /src \
    && sed -i '1s/$/ -I/' /opt/quorum/bin/quorum

FROM ${BASE_IMAGE} AS action
# The base image ships no bytecode for the standard library, and a container never keeps any.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && python -m compileall -q -x '/(test|tests|site-packages|idlelib|lib2to3)/' \
        "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/quorum /opt/quorum
COPY entrypoint.sh /entrypoint.sh
RUN ln -s /opt/quorum/bin/quorum /usr/local/bin/quorum && /entrypoint.sh --version
# No USER: GitHub runs container actions as root. Any `docker run --user` works too.
ENTRYPOINT ["/entrypoint.sh"]

FROM build AS serve-build
COPY locks/serve.txt /src/locks/
RUN pip --python /opt/quorum/bin/python install --no-deps --require-hashes -r /src/locks/serve.txt

FROM action AS serve
COPY --from=serve-build /opt/quorum /opt/quorum
RUN install -d -o 10001 -g 10001 -m 700 /data
USER 10001:10001
ENV XDG_DATA_HOME=/data
VOLUME /data
CMD ["serve", "--host", "0.0.0.0"]

FROM ${BASE_IMAGE} AS claude-code-build
RUN apt-get update && apt-get install -y --no-install-recommends npm
ARG BUILD_CA=""
ARG CLAUDE_CODE_VERSION=2.1.358
RUN echo "$BUILD_CA" >/tmp/ca.pem \
    && NODE_EXTRA_CA_CERTS=/tmp/ca.pem npm install --prefix /tmp/cli \
        "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
    && cp -L /tmp/cli/node_modules/.bin/claude /usr/local/bin/claude

FROM action AS claude-code
COPY --from=claude-code-build /usr/local/bin/claude /usr/local/bin/claude
ENV QUORUM_CLAUDE_CODE_COMMAND=/usr/local/bin/claude

FROM action

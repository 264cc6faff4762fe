FROM python:3.13-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libmariadb-dev pkg-config
COPY . /source
RUN python -m venv /opt/nakup \
    && /opt/nakup/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[cluster]"

FROM python:3.13-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends libmariadb3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system nakup \
    && install -d -o nakup -m 700 /data
COPY --from=build /opt/nakup /opt/nakup
ENV PATH=/opt/nakup/bin:$PATH NAKUP_DATA_DIR=/data NAKUP_HOST=0.0.0.0
USER nakup
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["nakup"]
CMD ["up"]

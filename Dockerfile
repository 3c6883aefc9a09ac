# The image holds PyAV's wheel, which bundles x264 under the GPL. That matters if you pass the image on.
FROM python:3.11-slim

# `--build-arg EXTRAS=` leaves out torch and transformers, and about 5 GB.
ARG EXTRAS=neural

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 ONLOOKER_HOME=/data HF_HOME=/data/cache/models \
    NUMBA_CACHE_DIR=/data/cache/numba MPLCONFIGDIR=/data/cache/matplotlib

# The libraries first, with an empty Onlooker, so that an upgrade does not download them again.
COPY pyproject.toml constraints.txt /source/
RUN cd /source && mkdir observer_site && touch README.md observer_site/__init__.py \
    && pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

COPY . /source
RUN pip install --no-deps --force-reinstall /source \
    && rm -r /source \
    && useradd --uid 1000 --create-home onlooker \
    && install --directory --owner onlooker --mode 700 /data

USER onlooker
WORKDIR /home/onlooker
VOLUME /data
EXPOSE 8000
CMD ["onlooker", "serve", "--host", "0.0.0.0", "--port", "8000"]

# The image holds PyAV's wheel, which bundles x264 under the GPL. That matters if you pass the image on.
FROM python:3.11-slim

# `--build-arg EXTRAS=` leaves out torch and transformers, and about 5 GB.
ARG EXTRAS=neural

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 ONLOOKER_HOME=/data HF_HOME=/data/cache/models \
    NUMBA_CACHE_DIR=/data/cache/numba MPLCONFIGDIR=/data/cache/matplotlib

COPY . /source
RUN pip install -c /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}" \
    && rm -r /source \
    && useradd --uid 1000 --create-home onlooker \
    && install --directory --owner onlooker --mode 700 /data

USER onlooker
WORKDIR /home/onlooker
VOLUME /data
EXPOSE 8000
CMD ["onlooker", "serve", "--host", "0.0.0.0", "--port", "8000"]

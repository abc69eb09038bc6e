FROM python:3.11.13-slim-bookworm

# LightGBM needs the system's OpenMP library.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/outfold
RUN cd /tmp/outfold \
    && pip install --no-cache-dir -c constraints.txt ".[dask,postgres]" \
    && rm -rf /tmp/outfold

# A new named volume takes the owner of the folder that it covers.
RUN useradd --create-home --uid 1000 outfold \
    && install -d -o outfold -g outfold /var/lib/outfold/home /var/lib/outfold/numba /var/lib/outfold/artifacts
USER outfold
WORKDIR /home/outfold

CMD ["outfold", "--help"]

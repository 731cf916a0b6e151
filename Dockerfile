FROM python:3.15-slim AS build
RUN python -m venv /opt/tidegate
COPY . /source
RUN /opt/tidegate/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.15-slim
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 tidegate \
    && install --directory --owner tidegate --group tidegate --mode 700 /data /secrets
COPY --from=build /opt/tidegate /opt/tidegate
ENV PATH=/opt/tidegate/bin:$PATH PYTHONUNBUFFERED=1 TIDEGATE_DATA_DIR=/data
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["tidegate", "serve", "--host", "0.0.0.0"]

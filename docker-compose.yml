# `docker compose up`, then Prefect is at http://127.0.0.1:4200 and MLflow at http://127.0.0.1:5000.
# docs/service.md explains the settings, which go in a .env file beside this one.

x-outfold: &outfold
  build: .
  init: true
  restart: unless-stopped

x-environment: &environment
  DO_NOT_TRACK: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  NUMBA_CACHE_DIR: /var/lib/outfold/numba
  # A file in the data folder must not shadow a module.
  PYTHONSAFEPATH: "1"

x-patience: &patience
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 180s

services:
  postgres:
    image: postgres:15.18
    restart: unless-stopped
    environment:
      POSTGRES_USER: outfold
      POSTGRES_PASSWORD: &password ${OUTFOLD_DATABASE_PASSWORD:-outfold}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      # Over TCP, because the server that creates the databases answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, outfold]

  prefect:
    <<: *outfold
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      <<: *environment
      # Apart from the URL, which gets logged.
      PGPASSWORD: *password
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://outfold@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING:
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: &prefect-ui ${OUTFOLD_PREFECT_UI_URL:-http://127.0.0.1:4200}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/outfold/ui
      # One at a time, the default, the recorder falls minutes behind a study's task runs.
      PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE: "200"
      PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_READ_BATCH_SIZE: "200"
      PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL: "1"
    ports:
      - 127.0.0.1:${OUTFOLD_PREFECT_PORT:-4200}:4200
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]

  mlflow:
    <<: *outfold
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --backend-store-uri=postgresql+psycopg2://outfold@postgres:5432/mlflow
      - --serve-artifacts
      - --artifacts-destination=/var/lib/outfold/artifacts
      # Any other Host header gets 403 from the API, though not from /health.
      - --allowed-hosts=mlflow:5000,127.0.0.1:*,localhost:*,${OUTFOLD_MLFLOW_HOST:-localhost}
      - --cors-allowed-origins=${OUTFOLD_MLFLOW_UI_URL:-http://127.0.0.1:5000}
    environment:
      <<: *environment
      PGPASSWORD: *password
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    volumes:
      - artifacts:/var/lib/outfold/artifacts
    ports:
      - 127.0.0.1:${OUTFOLD_MLFLOW_PORT:-5000}:5000
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      # The API, by the name that the worker uses.
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://mlflow:5000/api/2.0/mlflow/experiments/search?max_results=1')

  worker:
    <<: *outfold
    command: [python, -m, outfold.flows.worker]
    working_dir: /data
    # Time to end a cancelled run in both tools.
    stop_grace_period: 45s
    environment:
      <<: *environment
      OUTFOLD_HOME: /var/lib/outfold/home
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING:
      MLFLOW_TRACKING_URI: http://mlflow:5000
      # For links, which a browser outside this network follows.
      PREFECT_UI_URL: *prefect-ui
      OUTFOLD_MLFLOW_UI_URL: ${OUTFOLD_MLFLOW_UI_URL:-http://127.0.0.1:5000}
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
      PREFECT_RUNNER_SERVER_PORT: "8080"
    volumes:
      - home:/var/lib/outfold/home
      - numba:/var/lib/outfold/numba
      - ./data:/data:ro
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]

  dask-scheduler:
    <<: *outfold
    profiles: [dask]
    command: [dask, scheduler, --host=0.0.0.0, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]
    environment: *environment
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]

  dask-worker:
    <<: *outfold
    profiles: [dask]
    command: [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard, "--dashboard-address=127.0.0.1:8788"]
    environment: *environment
    volumes:
      - numba:/var/lib/outfold/numba
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8788/health')"]

volumes:
  artifacts:
  home:
  numba:
  postgres:

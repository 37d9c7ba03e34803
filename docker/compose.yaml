# A demo on one machine: docker compose --file docker/compose.yaml up --build
name: scad

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-valkey: &valkey
  <<: *locked-down
  image: docker.io/valkey/valkey:9.1

x-server: &server
  <<: *locked-down
  build: {context: .., target: cpu}
  volumes: ["models:/models:ro"]
  restart: unless-stopped
  stop_grace_period: 90s # more than the drain's delay and timeout together
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.urlopen("http://127.0.0.1:8001/health/ready")
    interval: 5s
    start_period: 2m

services:
  fit:
    <<: *locked-down
    build:
      context: ..
      target: fit
      args: [TORCH_INDEX_URL]
    entrypoint: [sh, -c, 'test -f /models/demo/manifest.json || exec scad "$$@"', sh]
    command:
      - fit
      - --model=distilbert/distilbert-base-uncased-finetuned-sst-2-english
      - --traffic=/opt/examples/reviews.jsonl
      - --out=/models/demo
    volumes: ["models:/models"]
    tmpfs: [/tmp]

  # Stands in for your sentiment API: in shadow mode /predict answers as the classifier does.
  api:
    <<: *server
    command:
      - serve
      - /models/demo
      - --mode=shadow
      - --no-memory
      - --port=8000
      - --admin-port=8001
      - --no-auth
    depends_on:
      fit: {condition: service_completed_successfully}

  secrets:
    <<: *valkey
    user: "0" # a new volume belongs to root
    entrypoint: [sh, /make-secrets.sh, /secrets]
    network_mode: none
    volumes:
      - ./make-secrets.sh:/make-secrets.sh:ro
      - memory-secrets:/secrets/memory
      - gateway-secrets:/secrets/gateway

  memory:
    <<: *valkey
    user: "999"
    entrypoint: [valkey-server]
    command:
      - /secrets/valkey.conf
      - --save
      - ""
      - --maxmemory
      - 400mb
      - --maxmemory-policy
      - noeviction
    volumes: ["memory-secrets:/secrets:ro"]
    networks: [memory]
    restart: unless-stopped
    depends_on:
      secrets: {condition: service_completed_successfully}

  gateway:
    <<: *server
    entrypoint: [sh, -c, '. /secrets/scad.env && exec scad "$$@"', sh]
    command:
      - gateway
      - /models/demo
      - --upstream=http://api:8000
      - --route=/predict
      - --mode=${SCAD_MODE:-enforce}
      - --port=8000
      - --admin-host=0.0.0.0
      - --admin-port=8001
      - --no-auth # the admin port is not published
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["models:/models:ro", "gateway-secrets:/secrets:ro"]
    networks: [default, memory]
    depends_on:
      memory: {condition: service_started}
      api: {condition: service_healthy}

  prometheus:
    <<: *locked-down
    image: docker.io/prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: docker.io/grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/scad.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

networks:
  memory: {internal: true} # only the gateway reaches the store, and the store nothing

volumes:
  gateway-secrets:
  memory-secrets:
  models:
  prometheus:

# docker compose up -d                     the lab server (docs/server.md)
# docker compose --profile demo up -d      and a simulated robot
# docker compose --profile gpu up -d server-gpu      the server on an NVIDIA GPU (docs/inference.md)
name: heeler

x-confined: &confined
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  logging:
    driver: local

services:
  server: &server
    <<: *confined
    build: { context: ., dockerfile: server/Dockerfile, target: server }
    # On the host's network the join string names the host's own address, and WebRTC has a path.
    network_mode: host
    # Each is passed on only if it is set, in the shell or in a file called .env.
    environment:
      - HEELER_ADVERTISE
      - HEELER_GRPC_PORT
      - HEELER_HTTP_PORT
      - HEELER_DETECTOR
      - HEELER_DEVICE
      - HEELER_RAY
      - HEELER_MAX_ROBOTS
      - HEELER_CERTIFICATE
      - HEELER_KEY
      - HEELER_PLAIN_HTTP
      - HEELER_MODELS=/data/models
      - HEELER_MODELS_URL
      - HF_HUB_OFFLINE

  server-gpu:
    <<: *server
    profiles: [gpu]
    build: { context: ., dockerfile: server/Dockerfile, target: gpu }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  demo-robot:
    <<: *confined
    profiles: [demo]
    build: { context: ., dockerfile: server/Dockerfile, target: demo }
    network_mode: service:server
    depends_on:
      server: { condition: service_healthy, restart: true }

volumes:
  data: # the bank, the secrets and the weights

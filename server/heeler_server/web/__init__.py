"""The dashboard and its HTTP API."""

from heeler_server.web.app import create_app
from heeler_server.web.serving import http_config

__all__ = ["create_app", "http_config"]

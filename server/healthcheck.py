"""The image's health check: asks /healthz on the port and scheme that the server announced."""

import http.client
import json
import os
import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit

url = urlsplit(json.loads(Path(os.environ["HEELER_SERVER_DATA"], "trust.json").read_bytes())["dashboard_url"])
host = os.environ["HEELER_HOST"]
connection = http.client.HTTPConnection(host, url.port)
if url.scheme == "https":
    # No secret is sent, and a lab's certificate would not name this address.
    connection = http.client.HTTPSConnection(host, url.port, context=ssl._create_unverified_context())
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != http.client.OK)

"""Calls AWS's host name through the proxy, with name resolution off. Usage: python_clients.py ARN TOKEN_ARN TOKEN"""

import json
import os
import socket
import sys
from urllib.parse import quote

import boto3
import requests
from bedrock_agentcore.runtime import AgentCoreRuntimeClient
from botocore.config import Config
from websockets.sync.client import connect

PROXY = os.environ["HTTPS_PROXY"]
REGION = "us-west-2"
resolve = socket.getaddrinfo


def resolve_loopback_only(host, *args, **kwargs):
    if host != "127.0.0.1":
        raise OSError(f"{host} must be reached through the proxy")
    return resolve(host, *args, **kwargs)


def converse(url, headers=None):
    assert url.startswith(f"wss://bedrock-agentcore.{REGION}.amazonaws.com/")
    with connect(url, additional_headers=headers, proxy=PROXY) as websocket:
        websocket.recv()
        websocket.send("hi")
        return websocket.recv()


socket.getaddrinfo = resolve_loopback_only
# Without the endpoint variables, these clients are as hard-coded as a sample's.
for name in [name for name in os.environ if name.startswith("AWS_ENDPOINT_URL")]:
    del os.environ[name]

arn, token_arn, token = sys.argv[1:]
helper = AgentCoreRuntimeClient(region=REGION)
url = f"https://bedrock-agentcore.{REGION}.amazonaws.com/runtimes/{quote(token_arn, safe='')}/invocations"
sdk = boto3.client("bedrock-agentcore", config=Config(proxies={"https": PROXY}))


def post(headers):
    return requests.post(url, json={}, headers=headers, proxies={"https": PROXY}, timeout=30)


results = {
    "signed": converse(*helper.generate_ws_connection(arn)),
    "presigned": converse(helper.generate_presigned_url(arn)),
    "requests": post({"Authorization": f"Bearer {token}"}).status_code,
    "challenge": post({}).headers["www-authenticate"],
    "boto3": sdk.invoke_agent_runtime(agentRuntimeArn=arn, payload=b"{}", contentType="application/json")["statusCode"],
}
print(json.dumps(results))

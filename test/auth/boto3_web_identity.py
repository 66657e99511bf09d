"""Invokes a runtime with whatever credentials boto3 finds, once for each token, and prints how each call went."""

import json
import os
import sys
from pathlib import Path

import boto3
from botocore.exceptions import ClientError

job = json.load(sys.stdin)


def attempt(token):
    Path(os.environ["AWS_WEB_IDENTITY_TOKEN_FILE"]).write_text(token + "\n")
    session = boto3.Session()
    try:
        caller = session.client("sts").get_caller_identity()["Arn"]
        answer = session.client("bedrock-agentcore").invoke_agent_runtime(agentRuntimeArn=job["arn"], payload=b"{}")
    except ClientError as error:
        return {"status": error.response["ResponseMetadata"]["HTTPStatusCode"], "code": error.response["Error"]["Code"]}
    return {"status": answer["statusCode"], "caller": caller}


print(json.dumps([attempt(token) for token in job["tokens"]]))

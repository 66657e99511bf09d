"""Calls the emulator with boto3. Usage: boto3_client.py FUNCTION [ARGUMENT...]"""

import json
import sys
from pathlib import Path

import boto3

runtime = boto3.client("bedrock-agentcore")


def send(arn, payload, **options):
    return runtime.invoke_agent_runtime(
        agentRuntimeArn=arn,
        contentType="application/json",
        payload=json.dumps(payload),
        **options,
    )


def invoke(arn, session):
    answer = send(arn, {"prompt": "héllo"}, runtimeSessionId=session)
    return {
        "statusCode": answer["statusCode"],
        "runtimeSessionId": answer["runtimeSessionId"],
        "body": json.load(answer["response"]),
    }


def stream(arn, gate):
    payload = {"prompt": "one two", "stream": True, "gate": gate}
    answer = send(arn, payload, accept="text/event-stream")
    events = []
    for line in filter(None, answer["response"].iter_lines(chunk_size=1)):
        events.append(json.loads(line.removeprefix(b"data: ")))
        Path(gate).touch()
    return {"contentType": answer["contentType"], "events": events}


def stop(arn, session):
    ids = {"agentRuntimeArn": arn, "runtimeSessionId": session}
    stopped = runtime.stop_runtime_session(**ids)
    try:
        runtime.stop_runtime_session(**ids)
    except runtime.exceptions.ResourceNotFoundException as error:
        again = error.response["ResponseMetadata"]["HTTPStatusCode"]
        return {"id": stopped["runtimeSessionId"], "again": again}


def command(arn, session, waits, releases):
    def run(text):
        return runtime.invoke_agent_runtime_command(
            agentRuntimeArn=arn, runtimeSessionId=session, body={"command": text}
        )["stream"]

    chunks = []
    for event in run(waits):
        chunks.append(event["chunk"])
        if len(chunks) == 2:
            list(run(releases))
    return chunks


def describe():
    control = boto3.client("bedrock-agentcore-control")
    pages = control.get_paginator("list_agent_runtimes").paginate(PaginationConfig={"PageSize": 1})
    return [
        [control.get_agent_runtime(agentRuntimeId=listed["agentRuntimeId"]) for listed in page["agentRuntimes"]]
        for page in pages
    ]


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:]), default=str))

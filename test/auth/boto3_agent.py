"""An agent that calls AWS, as most do. Here "AWS" is the STS at the address in STS_URL."""

import os

import boto3
from bedrock_agentcore import BedrockAgentCoreApp

app = BedrockAgentCoreApp()


@app.entrypoint
def whoami(payload):
    return {"arn": boto3.client("sts", endpoint_url=os.environ["STS_URL"]).get_caller_identity()["Arn"]}


app.run()

"""Signs the requests on stdin with botocore, and prints them as botocore would put them on the wire."""

import json
import sys
from urllib.parse import urlsplit

from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

job = json.loads(sys.stdin.buffer.read())
keys = job["credentials"]
credentials = Credentials(keys["accessKeyId"], keys["secretAccessKey"], keys.get("sessionToken"))


def sign(draft):
    request = AWSRequest(
        method="POST",
        url=job["endpoint"] + draft["path"],
        params=[tuple(pair) for pair in draft["query"]],
        headers=draft["headers"],
        data=bytes.fromhex(draft["body"]),
    )
    signer = SigV4QueryAuth if draft["presign"] else SigV4Auth
    options = {"expires": 300} if draft["presign"] else {}
    signer(credentials, "bedrock-agentcore", job["region"], **options).add_auth(request)
    url = urlsplit(request.prepare().url)
    return {
        "target": url.path + ("?" + url.query if url.query else ""),
        "headers": {name.lower(): value.encode().decode("latin1") for name, value in request.headers.items()},
        "body": draft["body"],
    }


print(json.dumps([sign(draft) for draft in job["drafts"]]))

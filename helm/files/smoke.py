"""What `helm test` runs: the service is ready, refuses a stranger, and answers a visit."""

import os
import sys

import httpx

service = httpx.Client(base_url=os.environ["SERVICE_URL"], timeout=10, trust_env=False)
checks_callers = os.environ["CHECKS_CALLERS"] == "true"
key = os.environ.get("API_KEY", "").strip()
# Every model abstains on an empty visit, so it suits any study and is about no patient.
visit = {"observations": {}}


def expect(status: int, response: httpx.Response) -> None:
    print(response.request.method, response.url.path, response.status_code, response.text)
    if response.status_code != status:
        sys.exit(f"expected {status}")


expect(200, service.get("/health/ready"))
if checks_callers:
    expect(401, service.post("/v1/score", json=visit))
if key or not checks_callers:
    expect(200, service.post("/v1/score", json=visit, headers={"X-API-Key": key}))
